"""The share of labels that are called wrong where the label is an outcome, and presumably right."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import oddrows
from benchmarks.harness import Result

#: File, label, and any column that gives the label away.
DESIGNED_ON = [
    ("known/titanic", "survived", "alive"),
    ("real/ISLR-Wage", "jobclass"),
    ("real/modeldata-wa_churn", "churn"),
    ("real/ISLR-OJ", "Purchase"),
    ("real/modeldata-lending_club", "Class"),
]
ALSO_SEEN = [
    ("real/ISLR-Wage", "health_ins"),
    ("real/wooldridge-card", "nearc4"),
    ("real/wooldridge-k401k", "sole"),
    ("real/wooldridge-cps78_85", "union"),
    ("real/wooldridge-gpa2", "female"),
    ("real/causaldata-black_politicians", "responded"),
    ("real/mediation-jobs", "work1"),
    ("real/pscl-politicalInformation", "collegeDegree"),
]
SET_ASIDE = [
    ("real/wooldridge-card", "enroll"),
    ("real/wooldridge-cps78_85", "married"),
    ("real/wooldridge-gpa2", "athlete"),
    ("real/wooldridge-alcohol", "married"),
    ("real/sampleSelection-nlswork", "union"),
    ("real/stevedata-gss_wages", "gender"),
    ("real/mediation-jobs", "sex"),
    ("real/HistData-GaltonFamilies", "gender"),
]
#: Outcomes of three or more classes.
SEVERAL_DESIGNED_ON = [
    ("known/diamonds", "clarity"),
    ("known/titanic", "embarked", "embark_town"),
    ("real/ISLR-Wage", "maritl"),
    ("real/MatchIt-lalonde", "race"),
    ("real/mediation-jobs", "marital"),
    ("real/modeldata-hpc_cv", "obs"),
    ("real/modeldata-wa_churn", "payment_method"),
    ("real/stevedata-gss_wages", "educcat"),
]
SEVERAL_SET_ASIDE = [
    ("known/ames", "Lot.Shape"),
    ("real/MASS-Aids2", "state"),
    ("real/modeldata-Sacramento", "type"),
    ("real/modeldata-wa_churn", "contract"),
    ("real/stevedata-fakeAPI", "schooltype"),
    ("real/dslabs-polls_us_election_2016", "population"),
]
_SEEDS = range(3)


def share_called_wrong(data: Path, name: str, label: str, *ignored: str) -> float:
    """The highest over several seeds."""
    path, options = data / f"{name}.csv.gz", {"label": label, "ignore": ignored or None}
    scans = (oddrows.scan(path, random_state=seed, **options) for seed in _SEEDS)
    return max(100 * scan.detector.is_mislabelled_.mean() for scan in scans)


def run(data: Path) -> Iterator[Result]:
    for title, cases in [
        ("five main tables", DESIGNED_ON),
        ("other tables seen", ALSO_SEEN),
        ("set aside", SET_ASIDE),
        ("three or more classes", SEVERAL_DESIGNED_ON),
        ("three or more classes, set aside", SEVERAL_SET_ASIDE),
    ]:
        shares = {
            f"{Path(case[0]).name} {case[1]}": share_called_wrong(data, *case) for case in cases
        }
        detail = ", ".join(f"{label} {share:.1f}%" for label, share in shares.items())
        figures = list(shares.values())
        yield Result(
            f"Outcomes called wrong, {title}, mean", np.mean(figures), "%", detail, at_most=2
        )
        yield Result("The highest", max(figures), "%", at_most=4)
