"""Run benchmark suites and print each as a Markdown table."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks.harness import Result

SUITES = sorted(module.name for module in pkgutil.iter_modules([Path(__file__).parent / "suites"]))


def verdict(result: Result) -> str:
    if result.at_least is not None:
        return f"≥ {result.at_least:g}" + ("" if result.value >= result.at_least else ", missed")
    if result.at_most is not None:
        return f"≤ {result.at_most:g}" + ("" if result.value <= result.at_most else ", missed")
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="folder with adbench/, oddbench/ and labelled/")
    parser.add_argument("suites", nargs="*", help=f"default: all of {', '.join(SUITES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite named {', '.join(unknown)}")
    for name in arguments.suites or SUITES:
        print(f"\n## {name}\n\n| Job | Result | Target | Detail |\n|---|---|---|---|")
        for result in importlib.import_module(f"benchmarks.suites.{name}").run(arguments.data):
            figure = f"{result.value:,.0f}" if result.value >= 1000 else f"{result.value:.3g}"
            cells = (result.job, figure + result.unit, verdict(result), result.detail)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
