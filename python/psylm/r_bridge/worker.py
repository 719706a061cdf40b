"""The process in which R runs, and the only module that imports rpy2.

With rpy2 it needs nothing else, so it can run in another environment. After
`--rscript PROGRAM`, it hands the same work to Rscript. Each line on standard input is a
request in JSON, and gets one line back.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, TextIO

# R reads its arguments from the environment, where no shell's quoting can spoil them.
CHECK = (
    "wanted <- strsplit(strsplit(Sys.getenv('PSYLM_ARGUMENT'), ' ')[[1]], '='); "
    "has <- function(x) nzchar(system.file(package = x[1])) && "
    "utils::packageVersion(x[1]) >= paste0(x[2], '.0'[!grepl('[.-]', x[2])]); "
    "cat('lacks:', vapply(Filter(Negate(has), wanted), function(x) x[1], ''), fill = "
    "1e5)"
)
LOAD = "loadNamespace('psylm', lib.loc = Sys.getenv('PSYLM_ARGUMENT'))"
REPLY = "psylm reply: "


def evaluate(code: str) -> Any:
    from rpy2 import rinterface

    rinterface.embedded.set_initoptions(
        ("psylm", "--quiet", "--no-save", "--no-restore", "--no-init-file")
    )
    rinterface.initr()
    return rinterface.evalr(code)


def through_rpy2() -> Callable[[str], str]:
    package = evaluate(LOAD)
    package["load_dependencies"]()
    return lambda request: package["answer_request"](request)[0]


def through_rscript(program: str) -> Callable[[str], str]:
    code = f"get('serve_requests', {LOAD})('{REPLY}')"
    process = subprocess.Popen(
        [program, "--no-init-file", "-e", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )

    def answer(request: str) -> str:
        assert process.stdin and process.stdout
        print(request.strip(), file=process.stdin, flush=True)
        for line in process.stdout:  # R and its packages print other lines too.
            if line.startswith(REPLY):
                return line.removeprefix(REPLY).strip()
        os._exit(process.wait() or 1)

    return answer


def end_with_children(process: int) -> None:
    """R forks to fit several models at once, and Rscript is a process of its own."""
    if sys.platform != "win32":
        return os.killpg(process, signal.SIGKILL)
    import psutil

    own = psutil.Process(process)
    for each in [*own.children(recursive=True), own]:
        try:
            each.kill()
        except psutil.NoSuchProcess:
            continue


def listen(parent: TextIO, requests: queue.SimpleQueue[str]) -> None:
    """The pipe closes when the parent ends, however it does. R must then stop at once,
    or it could later write over the results of another run."""
    for request in parent:
        requests.put(request)
    end_with_children(os.getpid())


def serve(rscript: str | None) -> None:
    # R and its packages print to standard output, so replies get a copy of their own.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    parent = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=listen, args=(parent, requests), daemon=True).start()
    try:
        answer = through_rscript(rscript) if rscript else through_rpy2()
    except Exception as error:
        print(json.dumps({"broken": str(error).strip()}), file=replies, flush=True)
        os._exit(1)
    while request := requests.get():
        print(answer(request), file=replies, flush=True)


def main(arguments: list[str]) -> None:
    rscript = None
    if arguments[0] == "--rscript":
        _, rscript, *arguments = arguments
    checking = arguments[0] == "--check"
    os.environ["PSYLM_ARGUMENT"] = " ".join(arguments[checking:])
    if not checking:
        serve(rscript)
    elif rscript:
        subprocess.run([rscript, "--no-init-file", "-e", CHECK], check=False)
    else:
        evaluate(CHECK)


if __name__ == "__main__":
    main(sys.argv[1:])
