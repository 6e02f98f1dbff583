"""A scan's report: its parts, put together on one page."""

from collections import defaultdict
from functools import partial

from markupsafe import escape

from oddrows.report.figures import scan_figures
from oddrows.report.labels import mix_up_grid, prototype_table
from oddrows.report.listing import MOST_ROWS, list_rows
from oddrows.report.overview import KINDS, Overview
from oddrows.report.privacy import Privacy
from oddrows.report.templating import as_json, render_page
from oddrows.results import Results
from oddrows.text import printable

_MOST_BYTES, _BYTES_FOR_ROWS = 5_000_000, 3_500_000
# A notebook keeps its outputs, and may hold many.
_MOST_ROWS_IN_NOTEBOOK = 200
_MOST_NAMES_IN_GROUP = 2_000
_LONGEST_NAME = 200
_MOST_NOTES, _LONGEST_NOTE = 100, 1_000
_LONGEST_COMMAND = 50_000

_STYLES = ("overview.css", "listing.css", "panel.css", "print.css")
_SCRIPTS = (
    "common.js",
    "marks.js",
    "verdict.js",
    "download.js",
    "columns.js",
    "selection.js",
    "comparison.js",
    "panel.js",
    "listing.js",
    "overview.js",
    "review.js",
)


def render(results: Results, most_rows: int = MOST_ROWS) -> str:
    """The report, as one HTML page that works offline.

    Parameters
    ----------
    results
        A scan.
    most_rows
        How many rows the page may hold.

    Returns
    -------
    The page's HTML.

    Examples
    --------
    >>> import oddrows
    >>> scan = oddrows.scan("examples/davis.csv", method="knn")
    >>> scan.headline in render(scan)
    True
    """
    privacy = Privacy(results.command, (results.source, *results.inputs))
    overview = Overview(results)
    page_with = partial(
        render_page,
        "scan.html",
        _STYLES,
        _SCRIPTS,
        source=printable(privacy.text(results.source), _LONGEST_NOTE),
        headline=results.headline,
        notes=[
            printable(privacy.text(note), _LONGEST_NOTE) for note in results.notes[:_MOST_NOTES]
        ],
        kinds=KINDS,
        overview=overview,
        grid=mix_up_grid(overview),
        prototypes=prototype_table(results),
        figures=scan_figures(results),
        learnt=[printable(line, _LONGEST_NOTE) for line in _learnt(results)[:_MOST_NOTES]],
        column_groups=_column_groups(results),
        command=printable(privacy.command, _LONGEST_COMMAND),
    )
    room = _BYTES_FOR_ROWS
    while True:
        listing = list_rows(results, overview, most_rows, room)
        page = page_with(listing=listing, data=as_json(listing))
        if len(page.encode()) < _MOST_BYTES or not listing.rows:
            return page
        room //= 2  # very long names have taken more than the rest of the page usually does


def render_for_notebook(results: Results) -> str:
    """The report in a frame, to be placed in another page."""
    page = escape(render(results, _MOST_ROWS_IN_NOTEBOOK))
    return render_page("notebook.html", headline=results.headline, page=page)


def _learnt(results: Results) -> list[str]:
    """The relations, dependencies and rules by which rows were judged."""
    detector = results.detector
    return detector.describe_columns()[len(detector.encoder_.describe()) :]


def _column_groups(results: Results) -> list[tuple[str, list[str], int]]:
    """Each use of columns or reason to leave them out, their names, and how many more there are."""
    groups = defaultdict(list)
    if results.label is not None:
        groups["Label"].append(results.label)
    use, columns = "Scored", list(results.detector.columns_)
    if (target := results.target_place) is not None:
        use, groups["Target"] = "Used to predict it,", [columns.pop(target).name]
    for column in columns:
        groups[f"{use} as {column.kind.plural}"].append(column.name)
    for name, reason in results.detector.left_out_.items():
        groups[f"Left out ({printable(reason, _LONGEST_NOTE)})"].append(name)
    most = _MOST_NAMES_IN_GROUP // len(groups)
    return [
        (use, [printable(name, _LONGEST_NAME) for name in names[:most]], len(names[most:]))
        for use, names in groups.items()
    ]
