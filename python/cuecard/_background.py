"""Runs prompts on background threads, for asyncio and for streaming."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future

from . import _native
from ._results import Reply
from ._values import Json

DeferredRun = Callable[[dict[str, object]], Reply]


def _start(deferred_run: DeferredRun, **keywords: object) -> tuple[Future[Reply], _native.Cancel]:
    """Starts a run on a new thread. A pool would limit how many calls can wait at once."""
    future = Future[Reply]()
    cancel = _native.Cancel()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(deferred_run({"_cancel": cancel, **keywords}))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="cuecard", daemon=True).start()
    return future, cancel


async def run_async(deferred_run: DeferredRun) -> Reply:
    future, cancel = _start(deferred_run)
    try:
        return await asyncio.wrap_future(future)
    finally:
        cancel.cancel()


def as_sync(check: Callable[[Json], object]) -> Callable[[Json], object]:
    """Wraps `check` to await it if it is async. It runs on an engine thread with no event loop."""

    def call(case: Json) -> object:
        result = check(case)
        return asyncio.run(result) if asyncio.iscoroutine(result) else result

    return call


class Stream:
    """A streamed response. Iterate over its text with `for` or `async for`, then read `reply`.

    The call starts when the loop does, and is cancelled if the loop exits early. A response that
    fails validation raises at the end, so the text is complete only if the loop does not raise.
    """

    def __init__(self, deferred_run: DeferredRun) -> None:
        self._deferred_run = deferred_run
        self._future: Future[Reply] | None = None

    def _begin(
        self, on_text: Callable[[str | None], object]
    ) -> tuple[Future[Reply], _native.Cancel]:
        if self._future is not None:
            raise RuntimeError("a stream can be read once")
        self._future, cancel = _start(self._deferred_run, _on_text=on_text)
        self._future.add_done_callback(lambda _: on_text(None))
        return self._future, cancel

    def __iter__(self) -> Iterator[str]:
        deltas = queue.SimpleQueue[str | None]()
        future, cancel = self._begin(deltas.put)
        try:
            while (delta := deltas.get()) is not None:
                yield delta
            future.result()
        finally:
            cancel.cancel()

    async def __aiter__(self) -> AsyncIterator[str]:
        loop = asyncio.get_running_loop()
        deltas = asyncio.Queue[str | None]()
        future, cancel = self._begin(
            lambda delta: loop.is_closed() or loop.call_soon_threadsafe(deltas.put_nowait, delta)
        )
        try:
            while (delta := await deltas.get()) is not None:
                yield delta
            future.result()
        finally:
            cancel.cancel()

    @property
    def reply(self) -> Reply:
        """The validated response. This waits for it, and reads the stream if nothing else has."""
        if self._future is None:
            list(self)
        assert self._future is not None
        return self._future.result()
