"""The pin under config/, from which all trust in a project's log starts."""

import json
import re
from dataclasses import dataclass

from earmark import files
from earmark.errors import IntegrityError
from earmark.trust.curators import Curators
from earmark.trust.envelope import MALFORMED

CONFLICT = re.compile(rb"(?m)^(<{7}|={7}|>{7})")
TWO_BRANCHES = (
    "Two branches have both added to the log, and logs cannot be merged. Take approvals/ and "
    "config/pin.json whole from one of them, run `earmark log adopt`, and approve the merged data."
)


@dataclass(frozen=True)
class Pin:
    """A log is acceptable if its first `size` entries have this RFC 6962 `root`."""

    project: str  # see `log.project_of`
    size: int
    root: str
    curators: Curators  # as those entries leave them

    def dump(self) -> bytes:
        log = {"size": self.size, "root": self.root}
        return files.readable(
            {"version": 1, "project": self.project, "log": log, **self.curators.to_json()}
        )

    @classmethod
    def parse(cls, data: bytes, name: str) -> "Pin":
        """The pin in `data`. `name` is for messages."""
        if CONFLICT.search(data):
            raise IntegrityError(f"{name} has git's conflict markers. {TWO_BRANCHES}")
        try:
            body = json.loads(data)
            pin = cls(
                body["project"], body["log"]["size"], body["log"]["root"], Curators.from_json(body)
            )
            whole = all(re.fullmatch("[0-9a-f]{64}", each) for each in (pin.project, pin.root))
            if body["version"] != 1 or not whole or type(pin.size) is not int or pin.size < 1:
                raise ValueError
        except MALFORMED:
            raise IntegrityError(
                f"{name} is damaged, or is from a newer Earmark. Restore it from git."
            ) from None
        return pin
