import numpy as np

import oddrows
from oddrows.report.labels import mix_up_grid, prototype_table
from oddrows.report.overview import Overview


def scan_of_classes(rng, n_classes, relabelled):
    truth = np.arange(30 * n_classes) % n_classes
    rows = 20.0 * np.eye(n_classes)[truth] + rng.normal(size=(len(truth), n_classes))
    labels = [relabelled.get(row, str(code)) for row, code in enumerate(truth)]
    return oddrows.scan(rows, label=labels)


def test_the_grid_counts_flagged_rows_by_class_however_the_label_is_spelt(rng):
    overview = Overview(scan_of_classes(rng, 3, {0: "1", 3: "1.0", 1: "2", 4: " 1"}))
    counts = {pair: group.n_findings for pair, group in overview.mix_ups.items()}
    assert counts == {("1", "0"): 2, ("2", "1"): 1}
    grid = mix_up_grid(overview)
    assert grid.suggested == ["0", "1"]
    assert [(given, [g and g.n_findings for g in groups]) for given, groups in grid.lines] == [
        ("1", [2, None]),
        ("2", [None, 1]),
    ]


def test_many_classes_give_a_list_of_mix_ups_and_the_columns_that_part_them(rng):
    scan = scan_of_classes(rng, 14, {row: str((row + 1) % 14) for row in range(14)})
    overview, table = Overview(scan), prototype_table(scan)
    assert (len(overview.mix_ups), mix_up_grid(overview)) == (14, None)
    assert (len(table.lines), len(table.columns), table.n_columns) == (14, 12, 14)
    medians = {label: [float(median) for median, _ in cells] for label, cells in table.lines}
    for j, name in enumerate(table.columns):
        assert 17 < medians[name.removeprefix("x")][j] < 23


def test_a_table_without_labels_has_neither(davis):
    scan = oddrows.scan(davis, method="knn")
    assert (mix_up_grid(Overview(scan)), prototype_table(scan)) == (None, None)
