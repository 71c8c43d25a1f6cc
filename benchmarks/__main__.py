"""Print the benchmark's rows as a Markdown table. Run it on an idle machine."""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import segments, workflow
from benchmarks.measure import Row, beside

PARTS = {
    "training": "beside PyTorch",
    "demo": "the README's command",
    "full": "9,710 clips, with 5 GB of disk",
    "large": "those and 97,100 clips, with 50 GB",
    "segments": "ten hours, with 4 GB",
    "predict": "beside ONNX Runtime",
    "risk": "the risk page",
    "screening": "its speed, with 5 GB, and its quality",
    "audit": "its quality",
    "hardened": "both models under each attacker",
    "events": "their quality, in long recordings",
    "coverage": "of intervals",
}
NEED_REAL_AUDIO = {"risk", "screening", "audit", "hardened", "events"}


def module(name):
    return import_module(f"benchmarks.{name}")


def timings(parts, scratch, data):
    if "training" in parts:
        for work, other, ours, theirs, target in module("training").rows():
            yield beside(work, ours, other, theirs, target)
    if "demo" in parts:
        yield from workflow.demo(scratch)
    if parts & {"full", "large"}:
        yield from workflow.at_scale(scratch, large="large" in parts)
    if "segments" in parts:
        yield from segments.rows(scratch)
    if "predict" in parts:
        yield from module("predict").rows(scratch)
    if "risk" in parts:
        yield from module("risk").rows(scratch, data)
    if "screening" in parts:
        yield from module("screening").speed(scratch)


def qualities(parts, scratch, data):
    for part in sorted(parts & {"audit", "screening"}):
        module(part).report(data)
    if "hardened" in parts:
        print(*module("hardened").table(scratch / "hardened", data), sep="\n")
    if "events" in parts:
        print(*module("events").table(data, scratch / "events"), sep="\n")
    if "coverage" in parts:
        print(*module("coverage").table(), sep="\n")


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    described = "; ".join(f"{name} ({what})" for name, what in PARTS.items())
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{described}. By default, all.")
    parser.add_argument("--scratch", type=Path, help="Where to write the corpora.")
    args = parser.parse_args()
    parts, data = set(args.parts or PARTS), os.environ.get("EARMARK_TEST_DATA")
    if unknown := parts - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}")
    if not data and (skipped := parts & NEED_REAL_AUDIO):
        print(f"Set EARMARK_TEST_DATA for: {', '.join(sorted(skipped))}.", file=sys.stderr)
        parts -= skipped
    with tempfile.TemporaryDirectory(prefix="earmark-benchmark-", dir=args.scratch) as scratch:
        folders = Path(scratch).absolute(), Path(data or "").absolute()
        for number, row in enumerate(timings(parts, *folders)):
            if not number:
                print(f"| {' | '.join(Row._fields).title()} |\n{'|---' * len(Row._fields)}|")
            print(f"| {' | '.join(row)} |", flush=True)
        qualities(parts, *folders)


if __name__ == "__main__":
    main()
