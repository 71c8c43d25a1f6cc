"""What `earmark repair` makes of a reviewed table."""

import pytest

from earmark import files
from earmark.corpus import corrections
from earmark.corpus.clips import Clip, Listing
from earmark.corpus.corrections import Correction
from earmark.errors import InputError

LABELS = {"a.wav": "007", "b.wav": "Bus", "c.wav": "-x", "d.wav": "Bus"}
AUDIO = files.sha256(b"sound")
HEADER = "id,action,suggested,delivered_label,audio_sha256\n"


@pytest.fixture
def repaired(tmp_path):
    """The labels that a table leaves corrected, where an earlier repair had dropped d.wav."""
    (tmp_path / "sound").write_bytes(b"sound")

    def repair(text):
        (path := tmp_path / "reviewed.csv").write_text(text)
        listing = Listing([Clip(name, "sound", label) for name, label in LABELS.items()])
        found = corrections.review(
            path, listing, tmp_path, {"d.wav": Correction(None, "Bus", AUDIO)}
        )
        return {name: each.label for name, each in found.items()}

    return repair


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}a.wav,relabel,'-x,007,{AUDIO}\nb.wav,relabel,007,Bus,{AUDIO}\n",
        f"{HEADER}a.wav,relabel,-x,7,{AUDIO.upper()}\nb.wav,Relabel ,7.0,bus,\n",
        "\ufeffMine;;\r\nAction;Suggested;ID\r\nrelabel;-x;a.wav\r\n\r\nrelabel;7;b.wav\r\n",
        f"a.wav,relabel,-x,007,{AUDIO}\n{HEADER}b.wav,relabel,007\n",
        f"{HEADER}a.wav,relabel,-x\n{HEADER}b.wav,relabel,007\n",
    ],
    ids=["downloaded", "as numbers", "rearranged", "sorted with its header", "joined"],
)
def test_a_download_means_the_same_after_a_spreadsheet(repaired, text):
    assert repaired(text) == {"a.wav": "-x", "b.wav": "007", "d.wav": None}


@pytest.mark.parametrize(("action", "left"), [("keep", 1), ("", 1), ("undo", 0)])
def test_only_undo_takes_back_an_earlier_repair(repaired, action, left):
    assert len(repaired(f"{HEADER}d.wav,{action},007,Bus,{AUDIO}\n")) == left


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (f"b.wav,drop,,Bus,{'a' * 64}", "Row 2: b.wav has other audio than was reviewed"),
        (f"b.wav,drop,,007,{AUDIO}", "Row 2: b.wav is now delivered as 'Bus', not '007'"),
        ("b.wav,drop\nb.wav,undo", "Row 3: an earlier row decides otherwise"),
        ("b.wav,relabel,8", "'8' is no class"),
    ],
)
def test_a_decision_that_cannot_hold_is_refused(repaired, rows, said):
    with pytest.raises(InputError, match=said):
        repaired(HEADER + rows)


def test_two_action_columns_are_refused(repaired):
    with pytest.raises(InputError, match="2 columns named 'action'"):
        repaired("id,action,action\nb.wav,drop,keep\n")
