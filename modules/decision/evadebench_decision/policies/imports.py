"""Let a policy file import as it would under `python FILE`, apart from all other code.

Python has one search path and one table of modules. Two policies may each have a `params.py`
beside them, and the caller a third, so each puts its own in place only while its code runs.
"""

import pkgutil
import sys
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType

Modules = dict[str, ModuleType]


def is_installed(path: str | Path) -> bool:
    """Return whether a file or folder at this `path` is Python's, or an installed package's."""
    if {"site-packages", "dist-packages"} & set(Path(path).parts):
        return True
    return Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def _is_compiled(module: ModuleType) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return str(file).endswith(tuple(EXTENSION_SUFFIXES))


def _take_out(package: str) -> Modules:
    """Remove a package from the table, unless it has compiled code, which loads only once."""
    found = {
        name: module
        for name, module in list(sys.modules.items())
        if name == package or name.startswith(f"{package}.")
    }
    if any(map(_is_compiled, found.values())):
        return {}
    for name in found:
        del sys.modules[name]
    return found


def _folder_of(module: ModuleType) -> Path | None:
    """Return the entry of the search path in which a top-level module was found."""
    spec = getattr(module, "__dict__", {}).get("__spec__")
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).resolve().parent
    if spec and spec.has_location:
        return Path(spec.origin).parent.resolve()
    return None


class FileImports:
    """The search path, arguments and modules of one loading of a policy file."""

    def __init__(self, main: ModuleType) -> None:
        """Take the file's `main` module, before its code has run."""
        self._main = main
        self._folder = Path(str(main.__file__)).parent
        self._path = [str(self._folder), *sys.path]
        self._argv = [str(main.__file__)]
        self.neighbours: Modules = {}  # imported from the folder, or from paths that the file added
        self._shadowed: set[str] = set()  # names that mean a neighbour, whatever the caller has
        if not is_installed(self._folder):
            names = (module.name for module in pkgutil.iter_modules([str(self._folder)]))
            self._shadowed = {name for name in names if self._may_shadow(name)}

    @property
    def modules(self) -> list[ModuleType]:
        """The file's own module, and the neighbours that it has imported so far."""
        return [self._main, *self.neighbours.values()]

    @staticmethod
    def _may_shadow(name: str) -> bool:
        return not name.startswith(("evadebench", "__")) and name not in sys.builtin_module_names

    def enter(self) -> None:
        """Put the file's own in place of the caller's."""
        self._callers_path = sys.path
        self._callers_argv = sys.argv
        self._callers_modules = {"__main__": sys.modules["__main__"]}
        for name in self._shadowed & sys.modules.keys():
            self._callers_modules |= _take_out(name)
        sys.path = self._path
        sys.argv = self._argv
        sys.modules.update(self.neighbours)
        # Dataclasses look the file's module up by its name. A pickle that was made under
        # `python FILE` looks for its classes in `__main__`.
        sys.modules[self._main.__name__] = self._main
        sys.modules["__main__"] = self._main
        self._count = len(sys.modules)

    def leave(self) -> None:
        """Give the caller's back."""
        self._path = sys.path
        sys.path = self._callers_path
        sys.argv = self._callers_argv
        if len(sys.modules) != self._count:
            self._collect_neighbours()
        for name in (*self.neighbours, self._main.__name__):
            sys.modules.pop(name, None)
        sys.modules.update(self._callers_modules)

    def _collect_neighbours(self) -> None:
        """Take out of the table what the file has imported from its own folders."""
        added = (Path(entry).resolve() for entry in self._path if entry not in sys.path)
        folders = {folder for folder in (self._folder, *added) if not is_installed(folder)}
        newest = list(sys.modules)[self._count :]  # A dictionary keeps the order of insertion.
        for package in {name.partition(".")[0] for name in newest}:
            module = sys.modules.get(package)
            if module and self._may_shadow(package) and _folder_of(module) in folders:
                self.neighbours |= _take_out(package)
                self._shadowed.add(package)
