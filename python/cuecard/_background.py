"""Runs prompts on background threads, for asyncio and for streaming."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future

from . import _native
from ._results import Reply
from ._values import Json

Work = Callable[[dict[str, object]], Reply]


def _start(work: Work, **keywords: object) -> tuple[Future[Reply], _native.Cancel]:
    """Starts `work` on a new thread. A pool would limit how many calls can wait at once."""
    done, cancel = Future[Reply](), _native.Cancel()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work({"_cancel": cancel, **keywords}))
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=run, name="cuecard", daemon=True).start()
    return done, cancel


async def awaited(work: Work) -> Reply:
    done, cancel = _start(work)
    try:
        return await asyncio.wrap_future(done)
    finally:
        cancel.cancel()


def finished(check: Callable[[Json], object]) -> Callable[[Json], object]:
    """Wraps `check` to await it if it is async. It runs on an engine thread with no event loop."""

    def call(case: Json) -> object:
        said = check(case)
        return asyncio.run(said) if asyncio.iscoroutine(said) else said

    return call


class Stream:
    """A streamed response. Iterate over its text with `for` or `async for`, then read `reply`.

    The call starts when the loop does, and is cancelled if the loop exits early. A response that
    fails validation raises at the end, so the text is complete only if the loop does not raise.
    """

    def __init__(self, work: Work) -> None:
        self._work = work
        self._done: Future[Reply] | None = None

    def _begin(self, put: Callable[[str | None], object]) -> tuple[Future[Reply], _native.Cancel]:
        if self._done is not None:
            raise RuntimeError("a stream can be read once")
        self._done, cancel = _start(self._work, _on_text=put)
        self._done.add_done_callback(lambda _: put(None))
        return self._done, cancel

    def __iter__(self) -> Iterator[str]:
        pieces = queue.SimpleQueue[str | None]()
        done, cancel = self._begin(pieces.put)
        try:
            while (piece := pieces.get()) is not None:
                yield piece
            done.result()
        finally:
            cancel.cancel()

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, pieces = asyncio.get_running_loop(), asyncio.Queue[str | None]()
        done, cancel = self._begin(
            lambda piece: loop.is_closed() or loop.call_soon_threadsafe(pieces.put_nowait, piece)
        )
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
            done.result()
        finally:
            cancel.cancel()

    @property
    def reply(self) -> Reply:
        """The validated response. This waits for it, and reads the stream if nothing else has."""
        if self._done is None:
            list(self)
        assert self._done is not None
        return self._done.result()
