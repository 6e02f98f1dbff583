"""Refusing a bad destination before the work is done, and not after it."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from oddrows.cli.arguments import given_options
from oddrows.errors import InputError
from oddrows.io.atomic import check_destination
from oddrows.io.write.writing import check_output
from oddrows.text import joined


def check_destinations(arguments: Namespace, sources: Sequence[Path]) -> None:
    """Each file that the command is to write must suit its contents, and be none of `sources`."""
    given = given_options(arguments, ["output", "log", "json", "report", "plot"])
    paths = {name: path for name, path in given.items() if path}
    if len({Path(path).resolve() for path in paths.values()}) < len(paths):
        options = joined(["-o" if name == "output" else f"--{name}" for name in paths], "and")
        raise InputError(f"{options} each need a file of their own.")
    for name, path in paths.items():
        if name == "json" or (name == "output" and arguments.command == "fix"):
            if path != "-":
                check_destination(Path(path), sources)
        elif name == "report":
            from oddrows.report import check_page_path

            check_page_path(Path(path), sources)
        elif name == "plot":
            from oddrows.plots.saving import check_plot_path

            check_destination(Path(path), sources)
            check_plot_path(Path(path), getattr(arguments, "method", None))
        elif name == "log" or not arguments.cluster:  # a cluster checks its own folder
            check_output(path, sources)
