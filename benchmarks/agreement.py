"""How often the program in a bundle's card gives a clip the label that `earmark predict` does.

python -m benchmarks.agreement BUNDLE KEY.pem CLIPS [PYTHON]

PYTHON runs the card's program, so it needs only onnxruntime, soundfile and numpy.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path


def main(bundle: str, key: str, clips: str, python: str = sys.executable) -> None:
    """Compare the two on each file in `clips` that both take for one clip."""
    predict = "-m", "earmark", "predict", bundle, Path(clips).resolve(), "--key", key, "--json"
    rows = json.loads(subprocess.check_output([sys.executable, *predict]))
    (example,) = re.findall(r"(?s)```python\n(.*?)```", Path(bundle, "README.md").read_text())
    names = dict.fromkeys(row["file"] for row in rows)
    program = Path(python).absolute(), "-I", "-c", example
    printed = subprocess.check_output([*program, *names], cwd=bundle, text=True)
    lines = [line.split("\t") for line in printed.splitlines()]
    said = {name: (label, float(chance)) for name, _, label, chance in lines}
    windows = Counter(name for name, *_ in lines)
    pairs = [(row, *said[row["file"]]) for row in rows if windows[row["file"]] == 1]
    same = sum(row["label"] == label for row, label, _ in pairs)
    gap = max(abs(row["probability"] - chance) for row, _, chance in pairs)
    print(f"{same:,} of {len(pairs):,} labels agree. Probabilities differ by at most {gap:.4f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
