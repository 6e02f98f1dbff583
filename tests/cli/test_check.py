import json
import shutil

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows.cli import commands, main
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check") / "deliveries"
    shutil.copytree(ROOT / "examples/deliveries", folder)
    assert main(["fit", str(folder / "history.csv"), "--model", str(folder / "m")]) == 0
    return folder


@pytest.fixture
def run(folder, capfd, monkeypatch):
    monkeypatch.chdir(folder)
    capfd.readouterr()
    return lambda line, *more: (main([*line.split(), *more]), *capfd.readouterr())


def test_a_clean_file_has_status_0_and_a_broken_one_status_1(run):
    status, out, _ = run("check m week10.csv")
    assert (status, out.splitlines()[0]) == (0, "Passed: no problem in 120 rows.")
    status, out, _ = run("check m week11.csv")
    assert (status, out.splitlines()[0]) == (1, "Failed: 2 problems in 120 rows.")
    assert run("check m week10.csv --rule", "fee < 10")[0] == 1


def test_json_stands_alone_on_standard_output(run):
    _, out, err = run("check m week11.csv --json -")
    problems = [(p["kind"], p["columns"]) for p in json.loads(out)["problems"]]
    assert problems == [("sentinel", ["weight_kg"]), ("rescaled", ["distance"])]
    assert err.startswith("Failed")


def test_the_report_pictures_each_problem_and_keeps_cells_as_text(run, folder):
    hostile = pl.read_csv("week11.csv").with_columns(depot=pl.lit("<script>$x^$</script>"))
    hostile.write_csv("hostile.csv")
    assert run("check m --report r.html --json v.json", str(folder / "hostile.csv"))[0] == 1
    page, verdict = (folder / "r.html").read_text(), json.loads((folder / "v.json").read_text())
    problems = page[page.index('id="problems"') : page.index('id="others"')]
    assert problems.count("<img") == problems.count("<article") == len(verdict["problems"]) == 3
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert str(folder) not in page


@pytest.mark.parametrize("content", ["", "parcel,month\n"])
def test_an_empty_file_fails_and_an_absent_one_is_bad_input(content, run, folder):
    (folder / "empty.csv").write_text(content)
    status, out, _ = run("check m empty.csv --report empty.html")
    assert status == 1
    assert "no rows" in out
    assert run("check m absent.csv")[0] == 2


def test_no_output_may_replace_an_input(run):
    assert (
        run("check m week10.csv --json week10.csv")[0] == run("check m week10.csv --json m")[0] == 2
    )


@pytest.mark.parametrize("cells", [dict.fromkeys(["age", "temp"], ""), {"temp": "#REF!"}])
def test_score_fails_rows_or_columns_that_it_could_not_score(cells, run, rng):
    people = pl.DataFrame({"age": rng.integers(18, 85, 500), "temp": rng.uniform(36, 38, 500)})
    people = people.with_columns(id=pl.format("P-{}", pl.int_range(500)))
    oddrows.save(oddrows.KNNDetector(threshold=1e9).fit(people), "people.model")
    people[:20].with_columns(**{k: pl.lit(v) for k, v in cells.items()}).write_csv("new.csv")
    status, out, _ = run("score people.model new.csv --fail-on-outliers")
    assert status == 1
    assert "Problem: " in out
    assert run("score people.model new.csv")[0] == 0


def test_clean_days_with_long_tails_pass(rng):
    def sales(n):
        product, quantity = (
            rng.integers(4, size=n),
            rng.choice(5, n, p=[0.3, 0.36, 0.22, 0.09, 0.03]) + 1,
        )
        price = (np.array([300, 120, 40, 8])[product] * rng.lognormal(0, 0.15, n)).round(2)
        names = np.array(["desk", "chair", "lamp", "cable"])[product]
        return {"product": names, "quantity": quantity, "price": price, "total": price * quantity}

    detector = oddrows.AutoDetector().fit(sales(3_000))
    assert [oddrows.check(detector, sales(1_000)).problems for _ in range(3)] == [[]] * 3


@pytest.mark.parametrize("error", [RuntimeError("Nanny failed"), pl.exceptions.PanicException("x")])
def test_a_crash_is_not_mistaken_for_a_verdict(error, run, monkeypatch):
    def crash(*_):
        raise error

    monkeypatch.setattr(commands, "runner_for", crash)
    status, _, err = run("check m week10.csv")
    assert status == 3
    assert str(error) in err
    assert "Traceback" not in err


def test_an_inverted_answer_fails_but_a_rare_site_that_grows_passes():
    def visits(n_rows, seed):
        rng = np.random.default_rng(seed)
        sex, site = (
            rng.choice(["F", "M"], n_rows),
            rng.choice(["A"] * 60 + ["B"] * 60 + ["C"], n_rows),
        )
        pregnant = np.where((sex == "F") & (rng.random(n_rows) < 0.1), "Yes", "No")
        kg = rng.normal(75, 9, n_rows).round(1)
        return pl.DataFrame({"sex": sex, "site": site, "pregnant": pregnant, "kg": kg})

    detector, new = oddrows.AutoDetector().fit(visits(1_500, 0)), visits(200, 1)
    assert oddrows.check(detector, new.with_columns(new["site"].replace("A", "C"))).passed
    inverted = new.with_columns(new["pregnant"].replace({"Yes": "No", "No": "Yes"}))
    assert [problem.kind for problem in oddrows.check(detector, inverted).problems] == ["outliers"]
