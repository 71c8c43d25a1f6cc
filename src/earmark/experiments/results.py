"""Finished results, as tables, plots and pages read them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from earmark.experiments.runs import Run
from earmark.experiments.trial import Trial
from earmark.settings import Settings

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Results:
    """`read` gives the bytes of a file by its name under results/."""

    settings: Settings
    read: Callable[[str], bytes]

    def table(self, name: str) -> "pl.DataFrame":
        """The TSV file of this name, as a frame."""
        from earmark import tables  # Most jobs read no table, and start sooner without Polars.

        return tables.load(self.read(name))

    def rows(self, name: str) -> list[dict[str, Any]]:
        """A table's rows, for a template or a sentence."""
        return self.table(name).to_dicts()

    def json(self, name: str) -> Any:
        """The value in the JSON file of this name."""
        return json.loads(self.read(name))

    def of_trials(self, run: Run, name: str = "metrics.json") -> list[dict[str, Any]]:
        """One JSON file from each of the run's trials."""
        return [self.json(trial.file(name)) for trial in Trial.of(run, self.settings)]
