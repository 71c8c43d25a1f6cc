"""The words by which a dataset names its own splits."""

import re

from earmark import settings
from earmark.corpus.names import folded
from earmark.errors import InputError

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILLER = re.compile(r"(data|sets?|splits?|files|audios?|clips|samples|wavs?|list)+$")


class SplitNames:
    """Turns a cell or a folder's name into train, val or test, or into "" if it is none."""

    def __init__(self, values: settings.SplitValues) -> None:
        self._meanings: dict[str, str] = {}
        for split, spellings in values:
            for value in spellings:
                if self._meanings.setdefault(folded(value), split) != split:
                    raise InputError(
                        f"split.values has {value!r} under both {self._meanings[folded(value)]} "
                        f"and {split}. Set both lists, with the value in one of them."
                    )

    def of_value(self, value: str) -> str:
        """The split of a value that split.values lists, perhaps as in `train_set` or `TestData`."""
        key = folded(value)
        return self._meanings.get(key) or self._meanings.get(_FILLER.sub("", key).rstrip("-"), "")

    def of_name(self, name: str) -> str:
        """As `of_value`, or else the one split among the words, as in `FSD50K.dev_audio`."""
        named = {self.of_value(word) for word in _WORD.findall(name)} - {""}
        return self.of_value(name) or (named.pop() if len(named) == 1 else "")

    def word_in(self, name: str) -> str | None:
        """The part of `name` that says which split it is."""
        return next((word for word in _WORD.findall(name) if self.of_value(word)), None)


USUAL = SplitNames(settings.SplitValues())
