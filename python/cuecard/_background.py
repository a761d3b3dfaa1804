"""Runs that go on beside their caller: for asyncio, and for streams."""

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
    """Each has a thread: a pool would let only a few wait for their models at once."""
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
    """`check`, run to its end if it is async. Its thread is the engine's, and has no loop."""

    def call(case: Json) -> object:
        said = check(case)
        return asyncio.run(said) if asyncio.iscoroutine(said) else said

    return call


class Stream:
    """The pieces of a reply's text, for `for` or `async for`, and then its `reply`.

    The call is made when the loop starts, and called off if that is left early. A reply that fails
    a check raises at the end, so the pieces are the whole reply only if the loop ends without one.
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
        """The checked reply. It waits for that, and reads the stream if no one has."""
        if self._done is None:
            list(self)
        assert self._done is not None
        return self._done.result()
