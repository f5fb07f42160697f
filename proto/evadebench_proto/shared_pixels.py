"""Memory through which a bench, and the modules that it starts on its machine, pass pixels.

It is a file without a name, which those modules inherit. So it is gone when the last of them ends,
however that is. It has a few slots, each with room for any frame. Only the scene writes, to the
slot that the bench has named in its request.
"""

import ctypes
import mmap
import os
import sys
import weakref
from typing import Self

import numpy as np

from evadebench_proto.module import MAX_FRAME_BYTES, Pixels

PIXELS_VARIABLE = "EVADEBENCH_PIXELS"  # holds the inherited file's descriptor
SLOTS = range(1, 9)  # A slot takes memory only as far as it is written.
NO_SLOT = 0  # The pixels travel in the message.
_SIZE = len(SLOTS) * MAX_FRAME_BYTES
_CLOSE_ON_EXEC = 1  # Linux's MFD_CLOEXEC


class SharedPixels:
    """One process's view of the memory whose file has this `descriptor`."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._memory = mmap.mmap(descriptor, _SIZE)
        # By slot. An entry goes when nothing in this process refers to its pixels any more.
        self._in_use: weakref.WeakValueDictionary[int, Pixels] = weakref.WeakValueDictionary()

    @classmethod
    def create(cls) -> Self | None:
        """Return new memory, or None if the system gives none."""
        if sys.platform != "linux":
            return None
        # Portable builds of Python, such as uv's, have no os.memfd_create.
        descriptor = ctypes.CDLL(None).memfd_create(b"evadebench-pixels", _CLOSE_ON_EXEC)
        if descriptor < 0:
            return None
        try:
            os.ftruncate(descriptor, _SIZE)
            return cls(descriptor)
        except OSError:  # The user has limited the size of files.
            os.close(descriptor)
            return None

    @classmethod
    def inherited(cls) -> Self | None:
        """Return the memory that the bench gave this process, if it gave any."""
        descriptor = os.environ.pop(PIXELS_VARIABLE, "")
        return cls(int(descriptor)) if descriptor else None

    def free_slot(self) -> int:
        """Return a slot whose pixels this process no longer holds, or else NO_SLOT."""
        for slot in SLOTS:
            if slot not in self._in_use:
                return slot
        return NO_SLOT

    def slot_of(self, pixels: Pixels) -> int:
        """Return the slot whose very `pixels` these are, or else NO_SLOT."""
        for slot in SLOTS:
            if self._in_use.get(slot) is pixels:
                return slot
        return NO_SLOT

    def pixels(self, slot: int, height: int, width: int) -> Pixels:
        """Return, uncopied, the frame of a `height` and a `width` in a `slot`."""
        offset = SLOTS.index(slot) * MAX_FRAME_BYTES
        pixels: Pixels = np.ndarray((height, width), np.uint8, self._memory, offset)
        self._in_use[slot] = pixels
        return pixels

    def close(self) -> None:
        """Let no later process inherit it. Any pixels that are still held stay as they are."""
        os.close(self.descriptor)
