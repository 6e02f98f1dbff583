"""Rebuild the plots in docs/images/: those of the worked examples, and a few more."""

import contextlib
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from PIL import Image

import oddrows
from oddrows import plots

EXAMPLES = Path(__file__).resolve().parent
WORKED_EXAMPLES = (
    "iris_forest",
    "iris_xgboost",
    "gamma_davis",
    "noisy_signal",
    "knn_criteria",
    "lof_two_clusters",
    "kde_davis",
    "mixture_davis",
    "svdd_davis",
)


def draw_everything() -> None:
    results = {name: runpy.run_path(str(EXAMPLES / f"{name}.py")) for name in WORKED_EXAMPLES}
    iris = results["iris_forest"]
    iris_map = plots.row_map(iris["detector"], iris["flowers"], iris["species"])
    iris_map.figure.savefig("output/iris_map.png", dpi=150)
    orders = oddrows.scan(EXAMPLES / "orders.csv")
    for plot in (plots.score_distribution, plots.row_map, plots.explain_row):
        plot(orders).figure.savefig(f"output/orders_{plot.__name__}.png", dpi=150)
    invoices = oddrows.scan(EXAMPLES / "invoices" / "invoices.csv")
    plots.explain_row(invoices, row=41).figure.savefig("output/invoices_explain_row.png", dpi=150)
    flowers = pl.read_csv(EXAMPLES / "iris.csv")
    flowers[20, "species"], flowers[120, "species"] = "virginica", "versicolor"
    flowers[10, "sepal_width"] = 37.0
    flowers_map = plots.row_map(oddrows.scan(flowers, label="species"))
    flowers_map.figure.savefig("output/flowers_row_map.png", dpi=150)


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        draw_everything()
        for picture in Path("output").glob("*.png"):
            # A palette makes the file a third of the size.
            with Image.open(picture) as image:
                palette = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
            palette.save(target / picture.name, optimize=True)
        for animation in Path("output").glob("*.gif"):
            shutil.copy(animation, target)
    print(f"Wrote the pictures to {target}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else EXAMPLES.parent / "docs" / "images")
