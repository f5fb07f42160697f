"""Find out whether a window can open, before Qt ends the process over it."""

import ctypes
import os
import sys

from evadebench_configs.support.errors import InputError, require_extra

_DEBIAN_PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not failed


def require_display() -> None:
    """Refuse in one line if the console's extra, its system libraries or a display is missing."""
    require_extra("console", "PySide6", "pyqtgraph")
    default = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    platform = os.environ.get("QT_QPA_PLATFORM") or default
    if sys.platform != "linux" or platform != "xcb":
        return
    missing = [package for library, package in _DEBIAN_PACKAGES.items() if not _loads(library)]
    if missing and os.environ.get("DISPLAY"):
        raise InputError(
            f"The console needs system libraries. On Debian: apt install {' '.join(missing)}"
        )
    if missing or not _x_server_answers():
        raise InputError("There is no display to open the console on. Try --picture, or export.")
