"""The review page: the most suspect clips, to look at, listen to and decide on."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from earmark import tsv
from earmark.report import markup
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
    flagged = [row for row in suspects[least:] if row["flagged"] == "true"]
    return [*suspects[:least], *flagged][:cap], cap


def page(clips: Sequence[Row], values: Mapping[str, Any]) -> bytes:
    """`clips` are rows of suspects.tsv, each with a `picture`, and a `sound` or None."""
    header = tsv.dump_cells(_COLUMNS, []).decode()

    def line(clip: Row, action: str) -> str:
        return tsv.dump([{**clip, "action": action}], _COLUMNS).decode().removeprefix(header)

    digest = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
    script = {"script": _SCRIPT, "script_hash": digest, "header": header, "line": line}
    return markup.render("review.html", {**values, **script, "clips": clips})
