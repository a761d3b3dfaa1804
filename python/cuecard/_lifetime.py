"""Shares native engines between equal `Engine` objects, and closes those that are no longer used.

An engine writes its call records in batches. It is therefore flushed, and its database is closed,
when the last reference to it is dropped, before a fork, and when the process exits.
"""

from __future__ import annotations

import atexit
import functools
import multiprocessing.util
import os
import warnings
import weakref

from . import _native
from ._errors import CuecardError, CuecardWarning

Key = tuple[str, str, str | None]
"""The settings path, the settings text and the database location."""

RECENT_ENGINES = 4
"""How many implicitly created engines are kept alive. Each may hold a database connection."""

_shared_engines: weakref.WeakValueDictionary[Key, SharedEngine] = weakref.WeakValueDictionary()

# An engine stays in this set until it is closed, so that a fork or exit waits for the close.
_open_engines: set[_native.Engine] = set()


class SharedEngine:
    """Owns a native engine, and closes it when this object is garbage collected."""

    def __init__(self, key: Key) -> None:
        self.native = _native.Engine(*key)
        _open_engines.add(self.native)
        # At exit, `_release_all` does this instead.
        weakref.finalize(self, _close, self.native).atexit = False


def share(key: Key) -> SharedEngine:
    """Returns the engine for `key`, so that equal engines share their caches and connections."""
    return _shared_engines.get(key) or _shared_engines.setdefault(key, SharedEngine(key))


@functools.lru_cache(maxsize=RECENT_ENGINES)
def keep_recent(engine: SharedEngine) -> None:
    """Keeps an engine that the caller has no way to hold, such as the one behind `cuecard.load`.

    The cache holds the reference. Without it, a program that loads or unpickles its prompt for
    every request would connect to the store and parse its files again each time.
    """


def _release(native: _native.Engine) -> None:
    try:
        native.release()
    except CuecardError as error:
        warnings.warn(f"calls were not recorded: {error.message}", CuecardWarning, stacklevel=1)


def _close(native: _native.Engine) -> None:
    try:
        _release(native)
    finally:
        _open_engines.discard(native)


def _release_all() -> None:
    for native in _open_engines.copy():
        _release(native)


def _release_when_worker_ends(_: object = None) -> None:
    """Registers cleanup for `multiprocessing` workers, which exit without running `atexit`."""
    multiprocessing.util.Finalize(None, _release_all, exitpriority=0)


atexit.register(_release_all)
_release_when_worker_ends()
multiprocessing.util.register_after_fork(_release_all, _release_when_worker_ends)
if hasattr(os, "register_at_fork"):
    # These hooks run in reverse order, so other threads are paused before the database is closed.
    os.register_at_fork(before=_release_all)
    os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=lambda: _native.after_fork(False),
        after_in_child=lambda: _native.after_fork(True),
    )
