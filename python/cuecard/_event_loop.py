"""The event loop on which synchronous runs await their async tools, and run parallel ones.

All runs share it, because an async client or a semaphore works on only one loop.
"""

import asyncio
import functools
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor

THREAD_NAME = "cuecard-tools"

MAX_THREADS = 256
"""How many plain functions can run at once. A thread is started only when it is needed."""

_starting = threading.Lock()


@functools.cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    """Starts the loop. A forked process lacks its parent's threads, and so starts its own."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS, "cuecard-tool"))
    threading.Thread(target=loop.run_forever, name=THREAD_NAME, daemon=True).start()
    return loop


def wait_for(work: Awaitable[None]) -> None:
    """Blocks until `work` is done, and cancels it on Ctrl-C."""
    if threading.current_thread().name == THREAD_NAME:
        raise RuntimeError("an async tool has to call `arun`, not `run`")

    async def run() -> BaseException | None:
        try:
            await work
        except (KeyboardInterrupt, SystemExit) as error:
            # Raised on the loop, these would stop it for all later runs.
            return error
        return None

    with _starting:
        loop = _loop_of(os.getpid())
    future = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        if error := future.result():
            raise error
    finally:
        future.cancel()
