"""Patterns with fields in braces, as Snakemake writes them: `{label}_{take,[0-9]+}.flac`."""

import re

from earmark.corpus.names import nfc
from earmark.errors import InputError

ROLES = ("label", "group", "split")

_FIELD = re.compile(r"\{\s*(\w+)\s*(?:,\s*((?:[^{}]|\{\d*,?\d*\})+))?\}")
_MOST_FIELDS = 16


def has_fields(text: str) -> bool:
    """Whether the text has a field in braces."""
    return _FIELD.search(text) is not None


class Pattern:
    """A field takes as much as it can, and one of ROLES stays within a folder's or file's name.

    `setting` is the pattern's name in messages.
    """

    def __init__(self, text: str, setting: str) -> None:
        self.text = text = nfc(text).removeprefix("./")
        pieces = _FIELD.split(text)
        literals, self.fields, limits = pieces[::3], pieces[1::3], pieces[2::3]
        fault = f"{setting} {text!r} cannot be used"
        if not self.fields or re.search("[{}]", "".join(literals)):
            raise InputError(f"{fault}. Write its fields in braces, as in {{label}}_{{take}}.wav.")
        if len(self.fields) > _MOST_FIELDS:
            raise InputError(f"{fault}. It may have {_MOST_FIELDS} fields; join those not needed.")
        for at in range(1, len(limits)):
            if not (literals[at] or limits[at - 1] or limits[at]):
                raise InputError(
                    f"{fault}: nothing says where {{{self.fields[at - 1]}}} ends. Put text between "
                    f"the fields, or give it an expression, as in {{{self.fields[at - 1]},[0-9]+}}."
                )
        self._literals = literals
        try:
            self._greedy, self._lazy = (self._compile(limits, more) for more in ("+", "+?"))
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(f"{fault} ({error}). Mend the expression in its braces.") from None

    def match(self, path: str) -> dict[str, str] | None:
        """The fields of a path that fits the whole pattern."""
        at = 0
        for literal in self._literals:  # This refuses in linear time what a regex would search.
            if (at := path.lower().find(literal.lower(), at)) < 0:
                return None
            at += len(literal)
        found = self._greedy.fullmatch(path)
        return found.groupdict() if found else None

    def is_ambiguous(self, path: str) -> bool:
        """Whether a path that fits can be cut up in another way that changes one of ROLES."""
        one, other = self._greedy.fullmatch(path), self._lazy.fullmatch(path)
        used = [role for role in ROLES if role in self.fields]
        return bool(one and other and any(one[role] != other[role] for role in used))

    def _compile(self, limits: list[str | None], more: str) -> re.Pattern[str]:
        parts = [re.escape(self._literals[0])]
        for at, (name, limit) in enumerate(zip(self.fields, limits, strict=True)):
            limit = limit or ("[^/]" if name in ROLES else ".") + more
            parts.append(f"(?P={name})" if name in self.fields[:at] else f"(?P<{name}>{limit})")
            parts.append(re.escape(self._literals[at + 1]))
        parts[-1] = f"(?i:{parts[-1]})"  # .wav is .WAV too
        return re.compile("".join(parts), re.DOTALL)
