"""The second process as the first one sees it."""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

log = logging.getLogger(__name__)

# With the wait behind other requests.
ANSWER_SECONDS = 20.0


class Child:
    """Starts the process. Close it when done."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            (sys.executable, "-P", "-m", __package__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Its errors may quote a message, so they are not logged.
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # Ctrl+C must not end it while the bot finishes its replies.
            start_new_session=True,
        )
        # One thread writes each request and reads its answer, so no cancellation can give an answer to the next asker.
        self._thread = ThreadPoolExecutor(1, "second process")
        self._ended = False

    async def ask(self, request: object) -> Any:
        """Return the answer, or None if the process has died or is stuck."""
        if self._ended:
            return None
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await asyncio.wrap_future(self._thread.submit(self._exchange, request))
        except (OSError, EOFError, pickle.PickleError) as error:
            if not self._ended:
                log.warning("The second process for recall has failed (%s), so this one recalls.", type(error).__name__)
            self.close()
            return None

    def close(self) -> None:
        """End the process. Requests that still wait get no answer."""
        if not self._ended:
            self._ended = True
            self.process.kill()
            self._thread.shutdown()
            with suppress(OSError), self.process:
                pass

    def _exchange(self, request: object) -> Any:
        requests, answers = self.process.stdin, self.process.stdout
        assert requests is not None
        assert answers is not None
        requests.write(pickle.dumps(request))
        requests.flush()
        return pickle.load(answers)
