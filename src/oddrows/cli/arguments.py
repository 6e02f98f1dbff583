"""The command line's grammar."""

import argparse
import ast
from collections.abc import Callable
from typing import Any, NoReturn

import oddrows
from oddrows.detectors.core.registry import METHODS
from oddrows.errors import InputError

_EXAMPLES = """\
examples:
  oddrows scan orders.csv
  oddrows scan flowers.xlsx --label species --report report.html
  oddrows scan orders.csv --method lof --set n_neighbors=10 -o checked.csv
  oddrows fix orders.csv --reviewed review.csv -o mended.csv
  oddrows fit january.csv --model orders.model
  oddrows check orders.model february.csv --report february.html
  oddrows score orders.model february.csv -o scored.csv

exit status: 0 done; 1 a check or --fail-on-outliers failed; 2 bad input or option; 3 crashed
"""
_FILE_HELP = (
    "a table (CSV, Excel, Parquet, JSON and others); several, a folder or a glob; a URL such as "
    "s3://... or postgresql://...; or - for standard input"
)
_REVIEW_HELP = "a report's review file, an output with a verdict column, or a folder of them"
_WORDS = {"none": None, "true": True, "false": False}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print("oddrows", oddrows.__version__)
        parser.exit()


class _ShowCompletion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, _: Any, shell: Any, *__: Any) -> None:
        import argcomplete

        print(argcomplete.shellcode(["oddrows"], shell=shell))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="oddrows",
        description="Find the rows of a table that do not belong, and say why.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    parser.add_argument(
        "--completion",
        action=_ShowCompletion,
        choices=["bash", "zsh", "fish", "powershell"],
        help='print the code for tab completion, as in: eval "$(oddrows --completion bash)"',
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    scan = command("scan", "Find the odd rows of a table.")
    scan.add_argument("files", nargs="+", metavar="FILE", help=_FILE_HELP)
    _add_fitting(scan)
    _add_reviews(scan)
    _add_output(scan)
    _add_reading(scan)
    _add_cluster(scan, fits=True)

    fit = command("fit", "Learn what is ordinary from a table, and save that as a model.")
    fit.add_argument("files", nargs="+", metavar="FILE", help=_FILE_HELP)
    fit.add_argument("--model", required=True, help="the model file to write")
    _add_fitting(fit)
    _add_reading(fit)
    _add_cluster(fit, fits=True)

    score = command("score", "Score each row by a saved model, in bounded memory.")
    score.add_argument("model", metavar="MODEL", help="a model file from `oddrows fit`")
    score.add_argument("files", nargs="+", metavar="FILE", help=_FILE_HELP)
    _add_scoring(score)
    _add_reviews(score)
    _add_output(score)
    _add_reading(score)
    _add_cluster(score, fits=False)

    check = command("check", "Say whether a new file is like the one that a model was fitted on.")
    check.add_argument("model", metavar="MODEL", help="a model file from `oddrows fit`")
    check.add_argument("files", nargs="+", metavar="FILE", help=_FILE_HELP)
    _add_rules(check.add_argument)
    _add_reviews(check)
    add = check.add_argument_group("output").add_argument
    add("--json", metavar="FILE", help="save the verdict as JSON, or - for standard output")
    add("--report", metavar="FILE", help="save a report (.html) with pictures, before and after")
    _add_reading(check)
    _add_cluster(check, fits=False)

    fix = command("fix", "Apply the values that a review has accepted, and change nothing else.")
    fix.add_argument("files", nargs="+", metavar="FILE", help=_FILE_HELP)
    fix.add_argument(
        "--reviewed", action="append", required=True, metavar="FILE", help=_REVIEW_HELP
    )
    fix.add_argument("-o", "--output", required=True, metavar="OUT", help="the mended table")
    fix.add_argument("--log", metavar="FILE", help="also save the list of changes, as a table")
    _add_reading(fix)
    return parser


def given_options(arguments: argparse.Namespace, names: list[str]) -> dict[str, Any]:
    """The values of those of these options that the command has, and that were given."""
    values = {name: getattr(arguments, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _add_rules(add: Callable[..., Any]) -> None:
    purpose = 'a condition in SQL for every row, such as "dropoff > pickup"; may be repeated'
    add("--rule", dest="rules", action="append", metavar="EXPR", help=purpose)


def _add_reviews(parser: argparse.ArgumentParser) -> None:
    purpose = f"{_REVIEW_HELP}; a row marked fine is not flagged again; may be repeated"
    parser.add_argument("--reviewed", action="append", metavar="FILE", help=purpose)


def _add_fitting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to look for").add_argument
    add("--label", metavar="COL", help="judge each row against its class in this column")
    add("--method", default="auto", metavar="M", help=f"one of: {', '.join(METHODS)}")
    add(
        "--set",
        dest="settings",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="a parameter of the method; may be repeated",
    )
    add("--columns", action="extend", nargs="+", metavar="COL", help="score only these columns")
    add("--ignore", action="extend", nargs="+", metavar="COL", help="do not score these columns")
    add("--target", metavar="COL", help="judge only this numeric column, from the others")
    add("--by", action="extend", nargs="+", metavar="COL", help="judge numbers within these groups")
    add("--time", metavar="COL", help="judge numbers against their neighbours in this column")
    _add_rules(add)

    flagging = parser.add_argument_group("how many to flag (by default, only rows that stand out)")
    add = flagging.add_mutually_exclusive_group().add_argument
    add("--contamination", type=_share, metavar="Q", help="flag this share, such as 0.01 or 1%%")
    add("--threshold", type=float, metavar="T", help="flag the scores above T")
    add("--top", type=int, metavar="N", help="flag the N worst rows")


def _add_scoring(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scoring").add_argument
    add("--label", metavar="COL", help="the label column, if its name is not the model's")
    add("--new", action="store_true", help="the rows are fresh, even if equal to training rows")
    add("--threshold", type=float, metavar="T", help="flag the scores above T, not the model's")


def _add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add(
        "-o",
        "--output",
        metavar="FILE",
        help="write every row with its score, flag and reason (.csv, .tsv, .xlsx, .parquet or "
        ".jsonl), or - for CSV on standard output",
    )
    add("--plot", metavar="FILE", help="save a picture (.png, .svg or .pdf)")
    add("--report", metavar="FILE", help="save a report (.html) that works offline")
    add("--explain-all", action="store_true", help="give unflagged rows a reason too")
    add(
        "--fail-on-outliers",
        action="store_true",
        help="exit with status 1 if a row is flagged, or a row or column cannot be scored",
    )


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (by default, worked out from the file)").add_argument
    either = argparse.BooleanOptionalAction
    add("--sheet", metavar="NAME", help="the sheet of an Excel workbook")
    add("--query", metavar="SQL", help="for a database: a SELECT statement, or a table's name")
    add("--separator", metavar="CHAR", help="what parts the cells, such as ';'")
    add("--decimal", metavar="CHAR", help="the decimal mark: '.' or ','")
    add("--day-first", action=either, help="whether 01/02/2024 is 1 February")
    add("--header", action=either, help="whether the first row names the columns")
    add("--skip-rows", type=int, metavar="N", help="skip so many lines above the header")
    add("--encoding", metavar="NAME", help="such as cp1252 or shift_jis")


def _add_cluster(parser: argparse.ArgumentParser, fits: bool) -> None:
    add = parser.add_argument_group("tables too large for memory").add_argument
    add(
        "--cluster",
        metavar="ADDRESS",
        help="work in parts on this Dask scheduler, or on this machine's cores if it is 'local'; "
        "-o is then a folder of Parquet files",
    )
    if fits:
        add("--sample-rows", type=int, metavar="N", help="on a cluster, fit on about N rows")


def _share(text: str) -> float | str:
    try:
        if text == "auto":
            return text
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a share such as 0.01 or 1%, not {text!r}") from None


def _setting(text: str) -> tuple[str, Any]:
    """NAME=VALUE, where the value is a number, a list in brackets, or a word."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"give NAME=VALUE, such as n_neighbors=10, not {text!r}")
    try:
        return name.replace("-", "_"), ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), _WORDS.get(value.lower(), value)
