"""What each command does with its arguments."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from oddrows.api import runner_for
from oddrows.cli.arguments import given_options
from oddrows.cli.destinations import check_destinations
from oddrows.cli.terminal import Terminal
from oddrows.io.read.sources import input_paths
from oddrows.io.write.writing import TableWriter
from oddrows.persistence import model_file
from oddrows.review.verdicts import paths_of, read_reviews
from oddrows.scanning.fixing import Fixed
from oddrows.scanning.job import Job
from oddrows.scanning.scan import Scan
from oddrows.scanning.scoring import Scorer
from oddrows.scanning.summary import summarise
from oddrows.table.adapters import as_table
from oddrows.table.options import ReadOptions
from oddrows.text import counted

_FAILED = 1


def run(arguments: Namespace) -> int:
    arguments.data = arguments.files if arguments.files[1:] else arguments.files[0]
    if arguments.command == "fix":
        return _fix(arguments)
    arguments.reviews = read_reviews(getattr(arguments, "reviewed", None), _read_options(arguments))
    sample_rows = getattr(arguments, "sample_rows", None)
    arguments.runner = runner_for(arguments.data, arguments.cluster or None, sample_rows)
    model = [Path(arguments.model)] if arguments.command in ("score", "check") else []
    check_destinations(
        arguments, [*input_paths(arguments.data), *paths_of(arguments.reviews), *model]
    )
    commands = {"scan": _scan, "fit": _fit, "score": _score, "check": _check}
    return commands[arguments.command](arguments)


def _scan(arguments: Namespace) -> int:
    data, output = arguments.data, arguments.output
    scan = arguments.runner.scan(data, _job(arguments), output, arguments.explain_all)
    return _present(scan, arguments)


def _fit(arguments: Namespace) -> int:
    model_file.check_model_path(Path(arguments.model), input_paths(arguments.data))
    detector, scan = arguments.runner.fit(arguments.data, _job(arguments))
    model_file.save(detector, arguments.model)
    terminal = Terminal(stderr=False)
    if scan:
        terminal.summary(summarise(scan))
    else:
        terminal.lines([*detector.describe_columns(), *detector.notes_])
    terminal.lines([f"Saved {arguments.model}. It holds the scored values of training rows."])
    return 0


def _score(arguments: Namespace) -> int:
    from oddrows.scanning.checking import summariser_for, verdict_on

    detector = model_file.load(arguments.model)
    if arguments.threshold is not None:
        detector.move_cut(arguments.threshold)
    choices = arguments.label, arguments.new, arguments.explain_all, arguments.reviews
    scorer = Scorer(detector, *choices, summariser_for(detector))
    scan = arguments.runner.score(
        arguments.data, scorer, _read_options(arguments), arguments.output
    )
    verdict = verdict_on(scan)
    scan.file_notes = (*scan.file_notes, *verdict.problem_lines())
    return _present(scan, arguments, lost_columns=verdict.lost_columns)


def _check(arguments: Namespace) -> int:
    from oddrows.scanning.checking import check_file

    detector, reading = model_file.load(arguments.model), _read_options(arguments)
    verdict = check_file(
        arguments.runner,
        arguments.data,
        detector,
        arguments.rules or (),
        reading,
        arguments.reviews,
    )
    verdict.command = arguments.command_line
    terminal = Terminal(stderr=arguments.json == "-")
    terminal.lines([verdict.headline, *verdict.lines()])
    if arguments.json == "-":
        print(verdict.to_json(), end="")
    elif arguments.json:
        verdict.to_json(arguments.json)
        terminal.lines([f"Saved {arguments.json}."])
    if arguments.report:
        verdict.to_html(arguments.report)
        terminal.lines([f"Saved {arguments.report}."])
    return 0 if verdict.passed else _FAILED


def _fix(arguments: Namespace) -> int:
    check_destinations(arguments, input_paths([*arguments.files, *arguments.reviewed]))
    outputs = given_options(arguments, ["output", "log"]).values()
    fixed = Fixed.of(arguments.data, arguments.reviewed, _read_options(arguments))
    notes = fixed.write(arguments.output)
    if arguments.log:
        with TableWriter(arguments.log) as writer:
            writer.write(as_table(fixed.log_frame))
    saved = [f"Saved {path}." for path in outputs if path != "-"]
    Terminal(stderr="-" in outputs).lines([*fixed.lines(), *notes, *saved])
    return 0


def _job(arguments: Namespace) -> Job:
    parameters = dict(arguments.settings)
    parameters |= given_options(
        arguments, ["contamination", "threshold", "columns", "ignore", "rules"]
    )
    parameters |= given_options(arguments, ["target", "by", "time"])
    return Job(
        arguments.label,
        arguments.method,
        arguments.top,
        parameters,
        _read_options(arguments),
        arguments.reviews,
    )


def _read_options(arguments: Namespace) -> ReadOptions:
    return ReadOptions(**given_options(arguments, [field.name for field in fields(ReadOptions)]))


def _present(scan: Scan, arguments: Namespace, lost_columns: Sequence[str] = ()) -> int:
    scan.command = arguments.command_line
    terminal = Terminal(stderr=arguments.output == "-")
    terminal.summary(summarise(scan, getattr(arguments, "top", None)))
    if arguments.output and arguments.output != "-":
        terminal.lines([f"Wrote {counted(scan.n_rows, 'row')} to {arguments.output}."])
    if arguments.plot:
        scan.plot(arguments.plot)
        terminal.lines([f"Saved {arguments.plot}."])
    if arguments.report:
        scan.to_html(arguments.report)
        held = "It holds some rows, with every column but those given to --ignore."
        terminal.lines([f"Saved {arguments.report}. {held}"])
    is_amiss = scan.n_flagged or scan.n_unscored or lost_columns
    return _FAILED if arguments.fail_on_outliers and is_amiss else 0
