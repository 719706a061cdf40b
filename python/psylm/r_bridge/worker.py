"""The process in which R runs, and the only module that imports rpy2.

It needs nothing but rpy2 and the standard library, so it can run in another
environment. Each line on standard input is a request in JSON, and gets one line back.
"""

import json
import os
import queue
import signal
import sys
import threading
from typing import Any, TextIO


def start_r() -> Any:
    from rpy2 import rinterface

    rinterface.embedded.set_initoptions(
        ("psylm", "--quiet", "--no-save", "--no-restore", "--no-init-file")
    )
    rinterface.initr()
    return rinterface.baseenv


def check(packages: list[str]) -> int:
    """Print what is wrong with this R, if anything."""
    try:
        base = start_r()
        missing = [
            name for name in packages if not len(base["find.package"](name, quiet=True))
        ]
    except Exception as error:  # The parent explains it to the user.
        print(f"rpy2 cannot start R ({error})")
        return 1
    if missing:
        print(f"R lacks {', '.join(missing)}")
    return 1 if missing else 0


def listen(parent: TextIO, requests: "queue.SimpleQueue[str]") -> None:
    """The pipe closes when the parent ends, however it does. R must then stop at once,
    or it could later write over the results of another run."""
    for request in parent:
        requests.put(request)
    if sys.platform != "win32":  # R forks to fit several models at once.
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def serve(library: str) -> None:
    # R and its packages print to standard output, so replies get a copy of their own.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    parent = os.fdopen(os.dup(0), encoding="utf-8")
    threading.Thread(target=listen, args=(parent, requests), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        package = start_r()["loadNamespace"]("psylm", **{"lib.loc": library})
        package["load_dependencies"]()
    except Exception as error:
        print(json.dumps({"broken": str(error).strip()}), file=replies, flush=True)
        os._exit(1)
    while request := requests.get():
        print(package["answer_request"](request)[0], file=replies, flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--check":
        sys.exit(check(sys.argv[2:]))
    serve(sys.argv[1])
