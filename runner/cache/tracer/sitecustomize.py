"""Tells dm's tracer which variables of the environment a Python script reads.

The preloaded library puts this folder first in PYTHONPATH. A Python that does not get to the end of
this file is taken to depend on its whole environment.
"""
import os
import posix
import sys
from _collections_abc import MutableMapping  # which os has loaded already

AT_EVENT = -4002  # as in tracer.h


def add_event(event: bytes) -> None:
    try:
        os.readlink(event, dir_fd=AT_EVENT)
    except OSError:
        pass


class WatchedVariables(MutableMapping):  # type: ignore[type-arg]
    def __init__(self, values: "dict[bytes, bytes]") -> None:
        self.__values = values

    def __getitem__(self, name: bytes) -> bytes:
        if b"\0" not in name:
            add_event(b"v" + name)
        return self.__values[name]

    def __setitem__(self, name: bytes, value: bytes) -> None:
        self.__values[name] = value

    def __delitem__(self, name: bytes) -> None:
        add_event(b"v" + name)
        del self.__values[name]

    def copy(self) -> "dict[bytes, bytes]":
        add_event(b"v*")
        return dict(self.__values)

    def __iter__(self):  # type: ignore[no-untyped-def]
        return iter(self.copy())

    def __len__(self) -> int:
        return len(self.copy())

    def __repr__(self) -> str:
        return repr(self.copy())


def watch() -> None:
    here, separator, rest = os.environ.pop("PYTHONPATH").partition(":")
    if separator:
        os.environ["PYTHONPATH"] = rest
    sys.path.remove(here)
    watched = WatchedVariables(posix.environ)
    setattr(posix, "environ", watched)
    setattr(os.environ, "_data", watched)
    setattr(os.environb, "_data", watched)
    # Through ctypes a script can reach any variable. The tracer sees it loaded, unless it is built in.
    if "_ctypes" not in sys.builtin_module_names:
        add_event(b"W")


def import_hidden_module() -> None:
    """Import the sitecustomize that Python would have found without this one."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if error.name != __name__:
            raise


watch()
import_hidden_module()
