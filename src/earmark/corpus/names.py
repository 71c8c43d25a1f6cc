"""How names are compared: file names on disk, column headers and labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

AUDIO = (
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3"),
    *(".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64", ".sph"),
    *(".m4a", ".mp4", ".aac", ".3gp", ".3gpp", ".3g2", ".amr", ".webm", ".weba", ".mka"),
)
ARRAYS = (".npy",)

# Control characters would break the manifest's lines. Surrogates stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def nfc(text: str) -> str:
    """The one spelling of an accent: macOS stores é as two code points, and others as one."""
    return unicodedata.normalize("NFC", text)


def unprintable(text: str) -> bool:
    """Whether the text holds a character that would break a line of a manifest."""
    return _UNPRINTABLE.search(text) is not None


def folded(text: str) -> str:
    """The text without its case and spacing, visible or not."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", nfc(text).casefold())


def label_key(label: str) -> str:
    """What two spellings of one label share."""
    return folded(unicodedata.normalize("NFKC", label)).rstrip(".,;")


def bare(title: str) -> str:
    """A column's title as `init` looks it up: letters and digits, with no unit of seconds."""
    plain = unicodedata.normalize("NFKC", title).casefold()
    title = re.sub(r"[\s_(\[.-]+(in[\s_])?(s|secs?|seconds?)[)\].]?\s*$", "", plain)
    return re.sub(r"[\W_]+", "", title)


def stem(name: str) -> str:
    """A path without its last extension."""
    return re.sub(r"\.[^./]*$", "", name)


def lookalikes(names: Iterable[str], key: Callable[[str], str] = folded) -> list[list[str]]:
    """The sets of distinct names that `key` cannot tell apart."""
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings[key(name)].append(name)
    return [alike for alike in spellings.values() if len(alike) > 1]


def some(names: Sequence[str], most: int = 8) -> str:
    """The first few names in quotes, and how many others there are."""
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
