"""Call the R package in a child process.

R and torch then never share an OpenMP runtime, Ctrl-C stops a fit at once, a crash in
R loses no scores, and R starts while models score.
"""

import atexit
import json
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import Any

import psutil

from psylm.errors import AnalysisError, InputError, SetupError
from psylm.r_bridge.environment import find_r_environment
from psylm.r_bridge.library import private_library
from psylm.r_bridge.worker import end_with_children


class _Worker:
    def __init__(self) -> None:
        environment = find_r_environment()
        library = private_library(environment)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives with the process.
        self.process = subprocess.Popen(
            environment.worker_command(library),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            encoding="utf-8",
            env=environment.variables,
            start_new_session=True,
        )

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        with suppress(OSError):  # The reply, or its absence, says why.
            print(json.dumps(request), file=self.process.stdin, flush=True)
        if line := self.process.stdout.readline():
            return json.loads(line)
        self._log.seek(0)
        said = self._log.read().decode(errors="replace").strip()[-1000:]
        raise AnalysisError(
            f"R stopped unexpectedly (status {self.process.wait()}). {said}".strip()
        )

    def stop(self) -> None:
        with suppress(ProcessLookupError, PermissionError, psutil.NoSuchProcess):
            end_with_children(self.process.pid)
        with suppress(BrokenPipeError):
            self.process.communicate()
        self._log.close()


_worker: _Worker | None = None
_lock = threading.RLock()


def start() -> _Worker:
    """Start R, if it is not running, without waiting for it."""
    global _worker
    with _lock:
        if _worker is not None and _worker.process.poll() is not None:
            stop()
        _worker = _worker or _Worker()
        return _worker


@atexit.register
def stop() -> None:
    global _worker
    worker, _worker = _worker, None
    if worker is not None:
        worker.stop()


def call(request: str, **arguments: Any) -> Any:
    """Ask R's `answer_request()` for something. Arguments and result travel as JSON."""
    with _lock:
        try:
            reply = start().ask({"request": request, "arguments": arguments})
        except BaseException:
            stop()
            raise
    if "broken" in reply:
        stop()
        raise SetupError(f"R does not start: {reply['broken']}\nRun `psylm doctor`.")
    if "error" in reply:
        raise (InputError if reply["input"] else AnalysisError)(reply["error"])
    return reply["result"]
