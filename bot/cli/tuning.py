"""Readying the interpreter for a long run in which the event loop must not stall, nor the process swell."""

import asyncio
import ctypes
import gc
import platform
import sys
import threading
import time

from memory import Memory
from memory.index import chroma

# The loop gives up the interpreter's lock at every system call, and waits this long to get it back from a busy thread.
SWITCH_SECONDS = 0.001
TRIM_SECONDS = 30


async def prepare_to_serve(memory: Memory) -> None:
    """Do now what would otherwise be done at first use, among the first messages."""
    await asyncio.to_thread(chroma.library)
    await memory.writer.reader.warm()
    # The libraries' objects are most of the heap, and a full collection would stop everything to visit them.
    gc.freeze()
    sys.setswitchinterval(SWITCH_SECONDS)
    if platform.libc_ver()[0] == "glibc":
        threading.Thread(target=_trim_for_ever, name="trimming", daemon=True).start()


def _trim_for_ever() -> None:
    """Hand freed memory back to the system. Unasked, glibc keeps the most that each thread has ever needed."""
    libc = ctypes.CDLL(None)
    while True:
        time.sleep(TRIM_SECONDS)
        libc.malloc_trim(0)
