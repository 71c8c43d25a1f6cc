"""Finding what must not leave the project in the signed text that a bundle has to carry.

Export writes its own files without paths or clip names. But people typed the approvals' reasons
and the settings, and a signature lets no word of those be taken out.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from earmark.corpus.names import ARRAYS, AUDIO
from earmark.settings import SplitValues
from earmark.trust.attestation import Attestation
from earmark.trust.log import Log

_PATH = re.compile(r"""(?<![^\s"'(=,;])(?:(?:~\w*|/[^\s/]+)/|[A-Za-z]:\\)[^\s"',;)]+""")
_FILE = re.compile(rf"\S*\w(?:{'|'.join(map(re.escape, AUDIO + ARRAYS))})\b", re.IGNORECASE)
_SHORTEST = 4  # Shorter names, and numbers, are too often ordinary words.


def typed_texts(log: Log, training: Attestation) -> Iterator[tuple[str, str, bool]]:
    """Each text that a person typed: where it is, the text, and whether it could name a clip."""
    for approval in log.approvals():
        yield f"The reason of approval {approval.index}", approval.reason, True
        yield from _settings(approval.settings, f"approval {approval.index}")
    yield from _settings(training.settings, "the model")


def _settings(settings: Mapping[str, Any], owner: str) -> Iterator[tuple[str, str, bool]]:
    for name, value in settings.items():
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str):
                yield f"The setting {name} of {owner}", text, name.startswith("split.values.")


def private_names(listed: Collection[Mapping[str, Any]], classes: Collection[str]) -> set[str]:
    """The groups and the files' stems that nobody would write by chance, in lower case."""
    stems = (PurePosixPath(row["file"]).stem for row in listed)
    names = {row["group"] for row in listed} | {stem for stem in stems if not stem.isalpha()}
    public = [*classes, *(word for words in vars(SplitValues()).values() for word in words)]
    telling = {name.lower() for name in names if len(name) >= _SHORTEST and not name.isdigit()}
    return telling - {name.lower() for name in public}


def findings(
    texts: Iterable[tuple[str, str, bool]], classes: Collection[str], names: Collection[str] | None
) -> list[str]:
    """The `typed_texts` that show a path or, unless `names` is None, a clip or one of `names`."""
    found = []
    for place, text, is_free in texts:
        # AudioSet's classes look like paths.
        shown = [path for path in _PATH.findall(text) if path not in classes]
        if is_free and names is not None:
            lower = text.lower()
            shown += _FILE.findall(text)
            shown += sorted(name for name in names if name in lower and _is_word(name, lower))
        if shown:
            found.append(f"{place} has {shown[0]!r}")
    return found


def _is_word(name: str, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
