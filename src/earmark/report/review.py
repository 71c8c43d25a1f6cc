"""The review page: the most suspect clips, to look at, listen to and decide on."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from earmark import tsv
from earmark.dataset.access import ApprovedData
from earmark.experiments.results import Results
from earmark.experiments.suspects import REVIEWED
from earmark.features import decode
from earmark.report import markup, plots
from earmark.trust.manifest import Sample
from earmark.tsv import Row

MOST_CLIPS, MOST_SECONDS = 200, 400
_COLUMNS = "id", "action", "suggested"
# Each button's value is its line of the table, so quoting is done once, by `tsv`.
_SCRIPT = """
const link = document.getElementById("download");
link.parentNode.hidden = false;
link.onclick = () => {
  const lines = [...document.querySelectorAll("input:checked")].map((each) => each.value);
  link.href = URL.createObjectURL(new Blob([link.dataset.header, ...lines]));
};
"""


def chosen(suspects: Sequence[Row], least: int, seconds: float) -> tuple[list[Row], int]:
    """The `least` most suspect clips, then the other flagged ones; and the cap on them all."""
    cap = max(least, min(MOST_CLIPS, int(MOST_SECONDS / seconds)))
    flagged = [row for row in suspects[least:] if row["flagged"]]
    return [*suspects[:least], *flagged][:cap], cap


def page(clips: Sequence[Row], values: Mapping[str, Any]) -> bytes:
    """`clips` are rows of suspects.tsv, each with a `picture`, and a `sound` or None."""
    header = tsv.dump_cells(_COLUMNS, []).decode()

    def line(clip: Row, action: str) -> str:
        return tsv.dump([{**clip, "action": action}], _COLUMNS).decode().removeprefix(header)

    digest = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
    script = {"script": _SCRIPT, "script_hash": digest, "header": header, "line": line}
    return markup.render("review.html", {**values, **script, "clips": clips})


def _media(data: ApprovedData, sample: Sample) -> dict[str, bytes | None]:
    sound = None
    if data.settings.dataset.kind != "arrays":
        wave = data.waveform(sample)
        loud = wave * 0.9 / (np.abs(wave).max() or 1)
        sound = decode.wav(loud, data.settings.features.sample_rate)
    return {"picture": plots.thumbnail(data.bank.read(sample)), "sound": sound}


def of_audit(data: ApprovedData, results: Results, provenance: Mapping[str, Any]) -> bytes:
    """The page for the audit of the approved data."""
    samples = {sample.id: sample for sample in data.samples}
    rows, cap = chosen(results.rows("audit/suspects.tsv"), REVIEWED, data.settings.dataset.seconds)
    values = {**provenance, "audit": results.json("audit/verdict.json"), "cap": cap}
    return page([row | _media(data, samples[row["id"]]) for row in rows], values)
