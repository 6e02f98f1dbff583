import copy
import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from oddrows import AutoDetector, scan
from oddrows.errors import InputError, TooLargeError
from oddrows.io.read.reading import read_batches, read_table
from oddrows.persistence.serialiser import to_plain
from oddrows.preprocess.columns import UNSEEN, Kind
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table
from tests.restoring import restore

N = 40


def fit(data, **options):
    return Encoder.fit(as_table(data), **options)


def taken_for(name, cells, **options):
    """The kind that a column gets beside an ordinary one, or why it is left out."""
    encoder, _ = fit({name: cells, "other": np.linspace(0, 1, len(cells))}, **options)
    return encoder.left_out.get(name) or encoder.columns[0].kind


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("a", range(1, N + 1), "an identifier"),
        ("CustomerID", range(500, 500 + 7 * N, 7), "an identifier"),
        ("invoice no", range(500, 500 + 7 * N, 7), "an identifier"),
        ("a", [f"{7 * i:04}" for i in range(N)], "an identifier"),
        ("a", [f"AB-{i}" for i in range(N)], "an identifier"),
        ("a", [f"note number {i}" for i in range(N)], "free text"),
        ("order", range(1_000, 1_060), "an identifier"),
        ("order", [i for i in range(1_100, 1_000, -1) if i % 9], "an identifier"),
        ("order", [*range(1_000, 1_060), 99_999], "number"),
        ("identifier", [7 * i % 101 for i in range(N)], "an identifier"),
        ("ref", [10_000 + 7_919 * i % 80_000 for i in range(N)], "an identifier"),
        ("cancer_no", [100, 688, 747, 308, 215, 151, 99, 89], "number"),
        ("lines of code", [37 * i % 101 for i in range(N)], "number"),
        ("Number", [*range(500, 500 + 7 * N, 7), 99_999], "number"),
        ("price_per_sku", range(500, 500 + 7 * N, 7), "number"),
        ("x0", [7 * i % 101 for i in range(N)], "an identifier"),
        ("x0", [i % 7 for i in range(N)], "number"),
        ("a", [*"12345" * 11, "500", "five", "x", "x", "x"], "number"),
        ("a", [""] * N + ["one remark", "another", "a third"], "free text"),
        ("created_at", range(1_700_000_000, 1_700_000_060), "date"),
        ("date", [19991231.0, 20040229.0] * N + [0.0], "date"),
        ("revenue", range(1_700_000_000, 1_700_000_600, 10), "number"),
        ("time_ns", range(10**8, 3 * 10**9, 10**7), "number"),
        ("a", [f"{i}:00:00" for i in range(20, 80)], "number"),
        ("a", [f"{i} kg" for i in range(1, N)], "number"),
        ("unitid", [100_654 + 7_919 * i % 80_000 for i in range(N)], "an identifier"),
        ("amountpaid", [100_654 + 7_919 * i % 80_000 for i in range(N)], "number"),
        ("lifetime", range(10**9, 2 * 10**9, 10**7), "number"),
        ("cpu_time", range(10**9, 2 * 10**9, 10**7), "number"),
        ("PID", [*range(526_301_100, 526_302_100, 30), 1_007_100_110], "an identifier"),
        ("Parcel Number", [*range(5_100, 6_100, 30), 92_310] * 2, "category"),
        ("a", ["4K", "1080p", "720p"] * N, "category"),
        ("year", range(1980, 1980 + N), "number"),
        ("paid", range(500, 500 + 7 * N, 7), "number"),
        ("store_id", [101, 205] * N, "category"),
        ("a", ["1", "2", "3 or more"] * N, "category"),
        ("a", ["1", "2"] * N + ["oops"], "number"),
        ("a", ["5 kg", "6,5 kg", "7kg"], "number"),
        ("a", ["5 kg", "6 g"] * N, "category"),
        ("a", ["Yes", "no", "TRUE"] * N, "boolean"),
        ("a", ["N", "F"] * N, "category"),
        ("birth_date", [19991231, 20040229] * N, "date"),
        ("a", ["2024-01-05", "6 Jan 2024"] * N + ["soon"], "date"),
        ("a", [3.5] * N + [None], "constant"),
        ("a", ["same", " Same"] * N, "constant"),
        ("a", ["3"] * N + ["oops"], "number"),
        ("a", ["", "NA", None] * N, "empty"),
        ("a", [None] * N, "empty"),
    ],
)
def test_what_a_column_is_taken_for(name, cells, expected):
    assert taken_for(name, list(cells)) == expected


@pytest.mark.parametrize("per_second", [1, 1.0, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("dtype", [None, str])
def test_unix_time_in_any_unit_is_a_date(per_second, dtype):
    frame = pd.DataFrame({"ts": (1_704_067_200 + 60 * np.arange(N)) * per_second}, dtype=dtype)
    encoder, (values, _, _) = fit(frame)
    assert encoder.columns[0].format(values[1, 0]) == "2024-01-01 00:01:00"
    assert_array_equal(encoder.encode(as_table(frame)).values, values)


def test_earlier_results_are_left_out_but_columns_that_only_share_a_name_are_not(rng):
    frame = pd.DataFrame({"a": [*rng.normal(size=N - 1), 50], "reason": ["late", "lost"] * 20})
    again = AutoDetector().fit(scan(frame).table)
    assert [column.name for column in again.columns_] == ["a", "reason"]
    assert set(again.left_out_.values()) == {"an earlier result"}
    assert again.name_column_ is None
    assert taken_for("outlier_score", rng.normal(size=N)) == "number"


@pytest.mark.parametrize(
    ("usual", "alike", "others"),
    [
        ("{} kg", "5kg", ["5 lb", "5000 g"]),
        ("${}", "5 USD", ["€5", "5 GBP"]),
        ("{} €", "5", ["$5"]),
    ],
)
def test_a_few_cells_in_another_unit_or_currency_are_invalid(usual, alike, others):
    cells = [*others, alike, *map(usual.format, np.arange(N) / 4)]
    encoder, (values, invalid, _) = fit({"a": cells})
    assert np.flatnonzero(invalid).tolist() == list(range(len(others)))
    assert values[len(others)] == 5
    assert encoder.encode(as_table({"a": others})).invalid.all()


def test_a_bare_array_has_no_identifiers():
    assert not fit(np.arange(N)[:, None] * [1, 2])[0].left_out


def test_the_summary_names_each_column_and_its_use(orders):
    encoder, _ = fit(orders, kinds=[Kind.NUMBER, Kind.DATE], ignore=["total"])
    assert encoder.describe() == [
        "Scored as numbers: quantity, weight_kg.",
        "Scored as dates: ordered. New rows may be up to 3 years later.",
        "Left out (an identifier): order_id.",
        "Left out (free text): product.",
        "Left out (this method cannot use categories): shipping.",
        "Left out (ignored): total.",
    ]
    assert encoder.name_column == "order_id"


def test_the_summary_of_a_wide_table_is_brief(rng):
    (line,) = fit(rng.normal(size=(3, 1_500)))[0].describe()
    assert line.endswith("x19 and 1,480 more.")


def test_named_columns_are_scored_or_refused(orders):
    encoder, _ = fit(orders, columns=["Order ID", 1])
    assert [column.kind for column in encoder.columns] == ["number", "category"]
    with pytest.raises(InputError, match=r"'shipping' .* cannot use categories"):
        fit(orders, kinds=[Kind.NUMBER], columns=["shipping", "total"])
    with pytest.raises(InputError, match=r"No column can be scored.*constant"):
        fit(np.ones((5, 2)))
    with pytest.raises(TooLargeError, match="10,001 categories"):
        fit({"a": [f"k{i}" for i in range(10_001)]}, columns=["a"])


def test_a_model_fitted_elsewhere_keeps_every_column():
    assert taken_for("a", [1] * N, keep_constant=True) == "number"
    assert taken_for("id", list(range(N)), keep_constant=True) == "number"


def test_an_invalid_word_or_an_infinity_is_missing_and_flags_its_row(rng):
    frame = pd.DataFrame(rng.normal(size=(N, 2)), columns=["a", "b"]).astype({"a": object})
    frame.loc[3, "a"], frame.loc[5, "b"] = "see note", np.inf
    _, (values, invalid, _) = fit(frame)
    assert (
        np.argwhere(invalid).tolist() == np.argwhere(np.isnan(values)).tolist() == [[3, 0], [5, 1]]
    )
    detector = AutoDetector().fit(frame)
    assert detector.is_outlier_[[3, 5]].all()
    assert "see note" in detector.reasons(frame)[3]


def test_spellings_of_a_category_are_one_category_but_symbols_keep_their_case():
    encoder, _ = fit({"a": ["North", "North", " north", "Aa", "AA", "AA", "n/a"]})
    assert encoder.columns[0].categories == ("North", "AA", "Aa")
    assert encoder.columns[0].counts == (3, 2, 1)
    codes = encoder.encode(as_table({"a": ["NORTH", "aa", None]})).values
    assert_array_equal(codes[:, 0], [0, UNSEEN, np.nan])


def test_na_is_a_category_among_codes_and_missing_among_words():
    assert "NA" in fit({"a": ["EU", "NA", "APAC"] * 3})[0].columns[0].categories
    assert "NA" not in fit({"a": ["red", "NA", "blue"] * 3})[0].columns[0].categories


def test_categories_and_booleans_match_across_types():
    encoder, _ = fit({"zip": ["02134", "02134", "90210"], "ok": ["yes", "yes", "no"]})
    new = pl.DataFrame({"zip": [90210.0, 2134.0], "ok": [False, True]})
    assert encoder.encode(as_table(new)).values.tolist() == [[1, 1], [0, 0]]


def test_columns_are_matched_by_name_and_a_missing_one_is_named(orders):
    encoder, (values, _, _) = fit(orders)
    shuffled = orders[:, ::-1].drop("product").rename(str.upper).with_columns(extra=1)
    assert_array_equal(encoder.encode(as_table(shuffled)).values, values)
    with pytest.raises(InputError, match=r"lacks 1 column .*'total'. Did you mean 'totals'"):
        encoder.encode(as_table(orders.rename({"total": "totals"})))


def test_one_column_does_not_stand_in_for_another_of_the_same_letters():
    encoder, _ = fit({"a": [1.5, 2], "A": [3.5, 4]})
    with pytest.raises(InputError, match="'A'"):
        encoder.encode(as_table({"a": [1.5]}))


def test_a_row_with_a_missing_cell_is_scored_and_one_with_nothing_is_not(rng):
    rows = rng.normal(size=(N, 3))
    rows[1, 0] = rows[2] = np.nan
    scores = AutoDetector().fit(pl.DataFrame(rows)).outlier_scores_
    assert np.flatnonzero(np.isnan(scores)).tolist() == [2]


def test_a_row_is_read_the_same_in_any_batch():
    training = {"n": ["1,5", "2.000"] * 3, "d": ["25/01/2024", "01/02/2024"] * 3}
    encoder, _ = fit(training | {"c": list("xyxyxy")})
    new = pl.DataFrame(
        {"n": ["1.234", "7.5", "oops"], "d": ["03/04/2023", "01/25/2024", None], "c": list("yzx")}
    )
    alone = np.vstack([encoder.encode(as_table(new[i])).values for i in range(3)])
    assert_array_equal(encoder.encode(as_table(pl.concat([new] * 100))).values[:3], alone)
    assert alone[:2, 0].tolist() == [1234, 7.5]
    assert encoder.columns[1].format(alone[0, 1]) == "2023-04-03"
    beside_a_word = pd.DataFrame({"n": [1.234, "oops"], "d": None, "c": None})
    assert encoder.encode(as_table(beside_a_word)).values[0, 0] == 1.234


def test_enough_digits_are_shown_to_tell_values_apart(rng):
    (column,) = fit(1.7e9 + rng.normal(size=(N, 1)))[0].columns
    assert column.format(1.7e9 + 0.25) == "1700000000.25"


def test_an_encoder_survives_json(orders):
    encoder, _ = fit(
        orders.with_columns(pl.col("total").cast(str) + " kg", big=pl.col("total") > 99)
    )
    assert restore(Encoder, json.loads(json.dumps(to_plain(encoder)))) == encoder


def test_damaged_json_is_refused_or_gives_a_working_encoder(orders):
    sound, table = to_plain(fit(orders)[0]), as_table(orders.head(3))
    junk = [None, True, -1, 10**30, 0.5, "", "date", "boolean", [], [[]], ["a", "a"], {}, {"a": 1}]
    draw, n_refused = random.Random(0), 0
    for _ in range(400):
        place = saved = copy.deepcopy(sound)
        while True:
            key = draw.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key]) or draw.random() < 0.2:
                break
            place = place[key]
        place[key] = draw.choice(junk)
        try:
            encoder = restore(Encoder, saved)
            values = encoder.encode(table).values
        except InputError:
            n_refused += 1
        else:
            assert values.shape == (3, len(encoder.columns))
    assert n_refused > 250


def test_sodium_is_a_category_except_among_booleans():
    assert "Na" in fit({"analyte": ["Na", "K", "Glucose", "n/a"] * 5})[0].columns[0].categories
    assert taken_for("smokes", ["Yes", "No", "Na"] * 5) == Kind.BOOLEAN


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, Kind.DATE) for name in ("created_at", "eventtime", "time_sent", "OrderDate")),
        *((name, Kind.NUMBER) for name in ("lifetime_revenue", "bytes_per_day", "gdp_at_cost")),
        ("minutes_on_phone", Kind.NUMBER),
    ],
)
def test_a_word_within_a_name_does_not_make_a_date_or_a_code(name, kind, rng):
    assert taken_for(name, rng.integers(1e9, 1.5e9, N)) == kind


@pytest.mark.parametrize("form", ["15/03/%y", "15-Mar-%y"])
@pytest.mark.parametrize("years", [(1934, 2005), (1960, 2000), (1990, 2030), (2020, 2060)])
def test_two_digit_years_stay_one_run(years, form):
    born = pd.to_datetime([f"{year}-03-15" for year in range(*years)])
    typed = {"day": list(born.strftime(form))}
    encoder, encoded = fit(typed)
    assert_array_equal(encoded.values, fit({"day": born.to_numpy()})[1].values)
    loaded = restore(Encoder, json.loads(json.dumps(to_plain(encoder))))
    assert loaded.encode(as_table({"day": typed["day"][:1]})).values[0] == encoded.values[0]


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_a_common_word_is_missing_and_a_rare_one_is_invalid(share, rng):
    cells = np.where(rng.random(300) < share, "Unknown", rng.normal(size=300).astype(str))
    cells[7] = "oops"
    encoder, encoded = fit({"amount": cells})
    assert np.flatnonzero(encoded.invalid).tolist() == [7]
    assert_array_equal(np.isnan(encoded.values[:, 0]), np.isin(cells, ["Unknown", "oops"]))
    assert 'Counted as missing: "unknown" in amount.' in encoder.describe()
    loaded = restore(Encoder, json.loads(json.dumps(to_plain(encoder))))
    assert loaded.encode(as_table({"amount": ["unknown"]})).invalid is None


def test_several_common_words_beside_a_few_numbers_are_categories():
    assert taken_for("room", ["hall", "lab"] * 30 + [*map(str, range(20))]) == Kind.CATEGORY


def test_an_impossible_date_is_invalid_however_common():
    cells = [f"2023-03-{day:02}" for day in range(1, 31)] * 3 + ["2023-02-30"] * 20
    assert fit({"day": cells})[1].invalid.sum() == 20


def test_one_odd_year_does_not_move_the_century_and_nobody_is_born_later():
    due = [f"15/03/{year}" for year in (*range(25, 65), 70)]
    for name, cells, year in (("due", due, 2025), ("DOB", ["15/03/58", "15/03/75"], 1958)):
        encoder, encoded = fit({name: cells})
        assert encoder.columns[0].decode(encoded.values[0, 0]).year == year


def test_a_tenth_of_cells_in_another_unit_are_invalid():
    cells = [f"{50 + i % 30} {'lb' if i % 10 == 0 else 'kg'}" for i in range(400)]
    assert fit({"weight": cells})[1].invalid.sum() == 40


@pytest.mark.parametrize(
    "cells", [["21:10", "9:05", "79:00", "-1:30"], ["2:30:00", "0:01:32.9"], ["95%", "7%", "12.3%"]]
)
def test_times_and_percentages_are_shown_as_typed(cells):
    encoder, encoded = fit({"cell": cells})
    (column,) = restore(Encoder, to_plain(encoder)).columns
    assert [column.format(value) for value in encoded.values[:, 0]] == cells


def test_durations_are_shown_at_any_size():
    encoder, encoded = fit(
        pd.DataFrame({"wait": pd.to_timedelta([0, 0.00025, 90.2, 86_400 * 400], "s")})
    )
    shown = [encoder.columns[0].format(value) for value in encoded.values[:, 0]]
    assert shown == ["0:00:00", "0:00:00.00025", "0:01:30.2", "400 days"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["58:01", "1:01:15", "59:30"], np.array([3_481, 3_675, 3_570]) / 3_600),
        (["09:30", "10:15:36", "17:00"], [9.5, 10.26, 17]),
        (["1:32.454", "1:33", "1:31,5"], np.array([92.454, 93, 91.5]) / 3_600),
        (["50.6K", "1.2M", "950", "3k"], [50_600, 1_200_000, 950, 3_000]),
        (["$1.5M", "$2B", "$20M"], [1.5e6, 2e9, 2e7]),
        (["5 m", "6.5 m", "7 m"], [5, 6.5, 7]),
    ],
)
def test_a_column_settles_its_clock_and_its_abbreviations(cells, values):
    encoder, encoded = fit({"a": cells})
    assert encoded.values[:, 0] == pytest.approx(values)
    assert encoder.encode(as_table({"a": cells[:1]})).values[0, 0] == pytest.approx(values[0])


def test_infinity_is_a_placeholder_where_many_dates_have_it():
    days = pl.Series([*range(19_000, 19_040), *[2**31 - 1] * 60]).cast(pl.Date)
    encoder, encoded = fit(pl.DataFrame({"until": days}))
    assert (encoder.columns[0].kind, encoded.invalid) == (Kind.DATE, None)


def test_the_summary_names_a_column_of_mixed_currencies():
    encoder, _ = fit({"paid": [f"{'$€'[i % 2]}{i}.50" for i in range(N)]})
    assert "Currencies are mixed, and not converted, in: paid." in encoder.describe()


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("reply_to_user_id_str", [67119128, 813286, 20793816], Kind.CATEGORY),
        ("occupation_code", [3, 6, 11], Kind.CATEGORY),
        ("icd9", [250.0, 401.9, 272.4], Kind.CATEGORY),
        ("diag_1", [*(f"{250 + i}.01" for i in range(30)), "V45.1"], Kind.CATEGORY),
        ("lines_of_code", [3, 6, 11], Kind.NUMBER),
        ("age_at_diagnosis", [50.5, 61.25, 72.0], Kind.NUMBER),
    ],
)
def test_a_code_is_no_quantity(name, cells, kind):
    assert Encoder.fit(as_table({name: cells * 9}))[0].columns[0].kind == kind


def test_a_spreadsheets_days_are_dates_only_under_a_plain_name():
    days = 45352 + np.arange(60) % 40
    encoder, encoded = fit({"Sale Date": days})
    assert encoder.columns[0].format(encoded.values[0, 0]) == "2024-03-01"
    for name in ("sales_to_date", "candidate", "time", "salary"):
        assert taken_for(name, days) == "number"


def test_thousands_beside_millions_are_in_no_wrong_unit(rng):
    cells = [f"{size:.1f}{'KM'[i % 3 == 0]}" for i, size in enumerate(rng.uniform(100, 900, 90))]
    assert not np.isnan(fit({"views": cells})[1].values).any()


@pytest.mark.parametrize(
    ("history", "new", "expected"),
    [
        ("13/01/2024 14/01/2024", "01/02/2024 02/02/2024 02/13/2024", "2024-02-01"),
        ("13/01/2024 14/01/2024", "01/02/2024 01/13/2024 01/14/2024", "2024-01-02"),
        ('"1,5" "2,25"', '"1,250" "2,125"', "1.25"),
        ('"1,5" "2,25"', "1.250 2.125", "1.25"),
        ("1.5 2.25", '"1,250" "2,125"', "1250"),
    ],
)
def test_a_new_file_is_read_as_the_history_unless_it_shows_otherwise(history, new, expected, saved):
    def table(cells):
        return read_table(saved("a,b\n" + "".join(f"{cell},x\n" for cell in cells.split())))

    encoder, _ = Encoder.fit(table(history))
    assert encoder.columns[0].format(encoder.read(table(new)).values[0, 0]) == expected


def test_later_rows_confirm_a_guessed_decimal_point(saved):
    encoder, _ = Encoder.fit(read_table(saved('a,b\n"1,5",x\n"2,25",x\n')))
    *_, last = read_batches(saved("a,b\n" + "2,x\n" * 150_000 + "2.5,x\n2.125,x\n"))
    assert encoder.read(last).values[-1, 0] == 2.125


def test_a_column_is_not_taken_for_another_that_differs_in_case():
    encoder, _ = fit({"Class": [1.5, 2.5]})
    assert encoder.position_by_name(as_table({"Class": [1.5]}), "class") is None
    assert encoder.position_by_name(as_table({"CLASS": [1.5]}), "class") == 0


@pytest.mark.parametrize("cells", [["CHF 12.-", "CHF 15.50"], ["12,- €", "15,50 €"]])
def test_a_dash_for_the_cents_is_no_minus_sign(cells):
    assert fit({"price": cells})[1].values[:, 0].tolist() == [12, 15.5]
