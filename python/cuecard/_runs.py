"""Drives a run from the caller's thread or event loop, and calls its tools."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import Any, Generic

from . import _event_loop, _native
from ._results import OutputT, Reply
from ._schemas import OutputType
from ._tools import Toolbox

PendingCalls = list[tuple[str, _native.PendingCall]]


class Run:
    """One run of a prompt. `start` creates its task, and may block if `may_block` is set."""

    def __init__(
        self,
        start: Callable[[], _native.Task],
        may_block: bool = False,
        toolbox: Toolbox | None = None,
        output: OutputType | None = None,
    ) -> None:
        self._start = start
        self._may_block = may_block
        self._toolbox = toolbox
        self._output = output
        self._task: _native.Task | None = None
        self._outcome: list[Reply[Any]] | BaseException | None = None

    def _read(self, events: list[tuple[str, Any]]) -> tuple[list[str], PendingCalls]:
        """Returns the texts and the calls among `events`, and keeps the outcome."""
        texts: list[str] = []
        calls: PendingCalls = []
        for name, value in events:
            if name == "text":
                texts.append(value)
            elif name == "replies":
                self._outcome = [Reply(result) for result in value]
            elif name == "error":
                self._outcome = value
            else:
                calls.append((name, value))
        return texts, calls

    async def _answer(self, calls: PendingCalls) -> None:
        assert self._toolbox is not None
        answers = [self._toolbox.answer(*call) for call in calls]
        # Gathering would take a single call two more turns of the event loop.
        await (answers[0] if len(answers) == 1 else asyncio.gather(*answers))

    def cancel_if_running(self) -> None:
        if self._task is not None and self._outcome is None:
            self._task.cancel()
            self._read(self._task.wait())

    def texts(self) -> Iterator[str]:
        """Runs to the end, and yields any streamed text. Closing the iterator cancels the run."""
        task = self._task = self._task or self._start()
        try:
            while self._outcome is None:
                texts, calls = self._read(task.wait())
                yield from texts
                if self._toolbox is None or not calls:
                    continue
                # A single call runs in the caller's thread, as the function may expect.
                work = self._toolbox.start(*calls[0]) if len(calls) == 1 else self._answer(calls)
                if work is not None:
                    _event_loop.wait_for(work)
        finally:
            self.cancel_if_running()

    async def async_texts(self) -> AsyncGenerator[str, None]:
        """The async version of `texts`."""
        task = self._task = (
            await asyncio.to_thread(self._start) if self._may_block else self._start()
        )
        loop = asyncio.get_running_loop()
        woken = asyncio.Event()
        try:
            while self._outcome is None:
                woken.clear()
                events = task.poll(lambda: loop.call_soon_threadsafe(woken.set))
                texts, calls = self._read(events)
                for text in texts:
                    yield text
                if calls:
                    await self._answer(calls)
                elif not events:
                    await woken.wait()
        finally:
            self.cancel_if_running()

    def replies(self) -> list[Reply[Any]]:
        """Finishes the run if necessary, and returns its responses or raises its error."""
        if self._outcome is None:
            for _ in self.texts():
                pass
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        assert self._outcome is not None
        if self._output is not None:
            vars(self._outcome[0])["output"] = self._output.instance
        return self._outcome

    async def async_reply(self) -> Reply[Any]:
        async for _ in self.async_texts():
            pass
        return self.replies()[0]


class Stream(Generic[OutputT]):
    """A streamed response. Iterate over its text with `for` or `async for`, then read `reply`.

    The call starts when the loop does, and is cancelled if the loop exits early. A response that
    fails validation raises at the end, so the text is complete only if the loop does not raise.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._has_started = False
        self._is_async = False

    def _begin(self) -> None:
        if self._has_started:
            raise RuntimeError("a stream can be read once")
        self._has_started = True

    def __iter__(self) -> Iterator[str]:
        self._begin()
        yield from self._run.texts()
        self._run.replies()

    async def __aiter__(self) -> AsyncIterator[str]:
        self._begin()
        self._is_async = True
        async with contextlib.aclosing(self._run.async_texts()) as texts:
            async for text in texts:
                yield text
        self._run.replies()

    @property
    def reply(self) -> Reply[OutputT]:
        """The validated response. This waits for it, and reads the stream if nothing else has."""
        self._has_started = True
        if self._is_async:
            # Python closes an async loop that was left early only later.
            self._run.cancel_if_running()
        return self._run.replies()[0]
