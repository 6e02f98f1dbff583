"""What the label check found, in words."""

from collections.abc import Sequence

from oddrows.arrays import Ints
from oddrows.explain.findings import Finding
from oddrows.methods.labels.model import LabelModel
from oddrows.parsing.words import cell_text
from oddrows.preprocess.labels import UNSEEN_LABEL


def label_finding(
    row: int, label: int, likeliest: int, closest_labels: Ints, classes: Sequence[object]
) -> Finding:
    """Such as "labelled versicolor, but 9 of its 10 closest rows are virginica".

    `likeliest` is the class that the row seems to belong to.
    """
    name, n_closest = cell_text(classes[likeliest]), len(closest_labels)
    n_alike = int((closest_labels == likeliest).sum())
    seems = f"it is more like the {name} rows"
    if n_alike > max(1, n_closest / 3):
        share = "all" if n_alike == n_closest else n_alike
        seems = f"{share} of its {n_closest} closest rows are {name}"
    if label == UNSEEN_LABEL:
        cause, reason = f"a new label for {name}", f"no training row has its label; {seems}"
    else:
        given = cell_text(classes[label])
        cause, reason = f"labelled {given}, but like {name}", f"labelled {given}, but {seems}"
    return Finding(row, "label", cause=cause, reason=reason, suggested=name)


def label_notes(model: LabelModel, classes: Sequence[object]) -> list[str]:
    """Notes on how far the labels can be judged, and on each pair flip."""
    notes = [
        f"About {rate:.0%} of the rows that look like {cell_text(classes[true])} are labelled "
        f"{cell_text(classes[given])}, which suggests one cause."
        for true, given, rate in model.pair_flips.listed()
    ]
    if model.is_overlapping and model.noise:
        notes.append(
            "The classes overlap, as they do for an outcome, so only the labels that are "
            "plainly out of place are called wrong."
        )
    elif model.is_overlapping:
        notes.append(
            "The classes overlap, as they do for an outcome. A wrong label cannot be told "
            "from an unlikely one, so no label is called wrong; only cells are checked."
        )
    elif not model.noise and not notes:
        notes.append(
            "The columns do not predict the labels better than chance, so no label is called "
            "wrong; only cells are checked."
        )
    return notes
