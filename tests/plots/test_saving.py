import subprocess
import sys
from base64 import b64decode
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import oddrows
from oddrows import InputError, plots
from oddrows.plots.best import plot_of_rows
from oddrows.plots.drawing.frame import blank_axes
from oddrows.report import figures
from tests.plots.reading import words


@pytest.fixture
def scan(davis):
    return oddrows.scan(davis, method="kde")


@pytest.mark.parametrize(
    ("name", "opening"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_extension_chooses_the_format(scan, tmp_path, name, opening):
    settings, open_figures = dict(matplotlib.rcParams), pyplot.get_fignums()
    plots.save_plot(scan, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(opening)
    assert pyplot.get_fignums() == open_figures
    assert dict(matplotlib.rcParams) == settings


def test_a_gif_has_a_frame_for_each_iteration(rng, tmp_path):
    values = np.append(rng.normal(3, 0.2, 200), rng.normal(0, 3, 100))[:, None]
    scan = oddrows.scan(values, method="noisy-normal", tol=1e-2, means_init=[4, -4])
    plots.save_plot(scan, tmp_path / "em.gif")
    assert Image.open(tmp_path / "em.gif").n_frames == scan.detector.n_iter_[0] + 1 > 2


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.bmp", "End the name in .png"), ("a.gif", "Only the method"), ("no/a.png", "no folder")],
)
def test_a_bad_path_is_refused_and_leaves_nothing(scan, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        plots.save_plot(scan, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_failure_keeps_the_earlier_picture(scan, tmp_path, monkeypatch):
    def fill_disk(figure, path, **_):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.png").write_bytes(b"earlier")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_disk)
    with pytest.raises(InputError, match="No space"):
        plots.save_plot(scan, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_saving_never_imports_pyplot(davis_path, tmp_path):
    script = (
        "import sys, oddrows; oddrows.scan(sys.argv[1], method='gamma').plot(sys.argv[2]);"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, davis_path, tmp_path / "a.png"], check=True)


def test_without_axes_a_pyplot_figure_is_made(scan):
    assert plots.best_plot(scan).figure is pyplot.gcf()


@pytest.mark.parametrize(
    ("method", "n_columns", "x_label"),
    [("gamma", 1, "x0"), ("knn", 2, "x0"), ("knn", 3, "Row"), ("proximity", 2, "Row")],
)
def test_the_picture_fits_the_method_and_the_data(rng, ax, method, n_columns, x_label):
    scan = oddrows.scan(rng.gamma(9, size=(40, n_columns)), method=method)
    assert plots.best_plot(scan, ax=ax).get_xlabel().startswith(x_label)


def test_the_reports_pictures_are_small_images(scan):
    pictures = figures.scan_figures(scan)
    assert [picture.title for picture in pictures][2:] == ["The two columns", "Choice of bandwidth"]
    images = [b64decode(picture.url.partition(",")[2]) for picture in pictures]
    assert all(Image.open(BytesIO(image)).width > 1_000 for image in images)
    assert sum(map(len, images)) < 400_000


AWKWARD_TABLES = {
    "two rows": [[1.0, 2.0], [3.0, 5.0]],
    "mostly equal": [[0.0]] * 92 + [[50.0]] * 8,
    "huge and tiny": [[i * 1e-200, 1e300 * (i == 5) + i] for i in range(30)],
    "holes": [[np.nan] * 3, [1, np.nan, 2], *([i, i % 3, i * i] for i in range(20))],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD_TABLES)
def test_awkward_tables_draw_cleanly_at_the_reports_size(name):
    scan = oddrows.scan(np.array(AWKWARD_TABLES[name]), method="knn")
    for plot in (plots.score_by_row, plots.score_distribution, plot_of_rows(scan)):
        assert scan.headline in words(plot(scan, ax=blank_axes(figures._INCHES)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [0, 3])
def test_a_table_with_nothing_to_score_draws_empty_axes(scan, n_rows):
    for plot in (plots.score_by_row, plots.score_distribution, plots.row_map, plots.column_fit):
        ax = plot(scan.detector, np.full((n_rows, 2), np.nan))
        assert f"None of {n_rows} rows could be scored, by kernel density." in words(ax)
