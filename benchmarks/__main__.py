"""Print the benchmark's rows as a Markdown table. Run it on an idle machine."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import segments, workflow
from benchmarks.measure import Row, beside

PARTS = "training", "demo", "full", "large", "segments", "audit", "screening", "coverage"


def training():
    from benchmarks import training

    for work, other, ours, theirs, target in training.rows(quick=False):
        yield beside(work, ours, other, theirs, target)


def quality(part):
    if "EARMARK_TEST_DATA" not in os.environ:
        print(f"\nThe quality of the {part} needs real audio: set EARMARK_TEST_DATA.")
        return
    import_module(f"benchmarks.{part}").report(Path(os.environ["EARMARK_TEST_DATA"]))


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help="training; demo (the README's command); full (9,710 clips, 5 GB of disk); "
        "large (those and 97,100 clips, 50 GB); segments (ten hours, 4 GB); "
        "audit (its quality); screening (its quality, and its speed with 5 GB); "
        "coverage (of intervals). By default, all.",
    )
    parser.add_argument("--scratch", type=Path, help="Where to write the corpora.")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}")
    parts = args.parts or PARTS
    with tempfile.TemporaryDirectory(prefix="earmark-benchmark-", dir=args.scratch) as scratch:
        sections = [training()] if "training" in parts else []
        sections += [workflow.demo(Path(scratch))] if "demo" in parts else []
        if {"full", "large"} & set(parts):
            sections.append(workflow.at_scale(Path(scratch), large="large" in parts))
        sections += [segments.rows(Path(scratch))] if "segments" in parts else []
        if "screening" in parts:
            sections.append(import_module("benchmarks.screening").speed(Path(scratch)))
        if sections:
            print(f"| {' | '.join(Row._fields).title()} |\n{'|---' * len(Row._fields)}|")
        for rows in sections:
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)
    for part in sorted({"audit", "screening"} & set(parts)):
        quality(part)
    if "coverage" in parts:
        from benchmarks import coverage

        print(*coverage.table(), sep="\n")


if __name__ == "__main__":
    main()
