"""The `oddrows` command: arguments and terminal output, no logic."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import shlex
import sys
import traceback
from collections.abc import Sequence

from oddrows.cli.arguments import build_parser
from oddrows.errors import InputError
from oddrows.redaction import redacted
from oddrows.text import printable

_BAD_INPUT = 2
_CRASHED = 3
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    if argv is None:
        _collect_garbage_seldom()
    argv = sys.argv[1:] if argv is None else list(argv)
    for stream in (sys.stdout, sys.stderr):
        # Redirected on Windows, it has a code page that lacks most of the world's letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:  # the shell asks what may follow
        import argcomplete

        argcomplete.autocomplete(parser)
    messages = logging.StreamHandler(sys.stderr)
    logger = logging.getLogger("oddrows")
    logger.addHandler(messages)
    logger.setLevel(logging.INFO)
    try:
        arguments = parser.parse_args(argv or ["--help"])
        arguments.command_line = shlex.join(["oddrows", *map(redacted, argv)])
        # Imported late, so that --help and a mistyped option answer at once.
        from oddrows.cli import commands

        return commands.run(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (InputError, OSError) as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("Out of memory. Score fewer columns, or add --cluster local.")
    except KeyboardInterrupt:
        return _INTERRUPTED
    except SystemExit:
        raise
    except BaseException as error:  # a panic in Polars is not an Exception
        return _crash(error)
    finally:
        logger.removeHandler(messages)


def _collect_garbage_seldom() -> None:
    """Imports and findings make many lasting objects, which each collection would search again.

    At exit there is no need to search at all. Only the process's own command may decide this.
    """
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def _fail(message: str) -> int:
    print(f"oddrows: {printable(redacted(message))}", file=sys.stderr)
    sys.unraisablehook = _unless_from_disk
    return _BAD_INPUT


def _crash(error: BaseException) -> int:
    """Python's own status would be 1, which a pipeline would take for a verdict on its file."""
    if sys.flags.dev_mode:
        traceback.print_exception(error)
    cause = printable(f"{type(error).__name__}: {error}", 500)
    _fail(f"stopped by an unexpected error ({cause}). Set PYTHONDEVMODE=1 to see where.")
    return _CRASHED


def _unless_from_disk(late: sys.UnraisableHookArgs) -> None:
    """On a full disk, XlsxWriter's temporary file fails a second time when it is collected."""
    if not isinstance(late.exc_value, OSError):
        sys.__unraisablehook__(late)
