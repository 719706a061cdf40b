"""The command line. A command imports its machinery when it runs, so help is quick."""

import argparse
import atexit
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from psylm.errors import InputError, PsylmError, PsylmWarning
from psylm.resources import __version__

COMMANDS = (
    "study",
    "score",
    "prompt",
    "corpus",
    "analyse",
    "new",
    "doctor",
    "train",
    "export",
    "import_",
    "review",
    "tokenize",
    "predict",
    "vectors",
    "probe",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="psylm", description="Test language models as psycholinguists test people."
    )
    parser.add_argument("--version", action="version", version=f"psylm {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"psylm.cli.{name}")
        summary = module.__doc__
        command = commands.add_parser(
            name.removesuffix("_"), help=summary, description=summary
        )
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    return parser


def program() -> None:
    """Python would take a second to free torch's objects, so the process ends after
    the libraries' own exit handlers, which are registered later and so run first."""
    status = None

    @atexit.register
    def leave() -> None:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
            if status is not None:
                os._exit(status)

    sys.exit(status := main())


def main(arguments: Sequence[str] | None = None) -> int:
    parsed = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # In a notebook it is not.
        sys.stdout.reconfigure(encoding="utf-8")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", PsylmWarning)
        warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
        try:
            return parsed.main(parsed)
        except PsylmError as error:
            _say(str(error))
            return 2 if isinstance(error, InputError) else 1
        except KeyboardInterrupt:
            _say("interrupted. Run the same command to go on from the cached work.")
            return 130
        except BrokenPipeError:  # As in `psylm score ... | head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except MemoryError:
            _say("there is not enough memory for this. Split the input, or free some.")
            return 1
        except OSError as error:
            _say(f"{error}. Put that right and run the same command to go on.")
            return 1


def _say(message: str) -> None:
    print(f"psylm: {message}", file=sys.stderr)
