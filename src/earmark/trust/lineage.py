"""Following results back to the approved root."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from earmark.errors import IntegrityError, OutOfDateError
from earmark.trust.attestation import Attestation, check_current, read_result
from earmark.trust.ledger import Ledger
from earmark.trust.store import Store


@dataclass
class Lineage:
    """Checks each file that it is asked to follow, and all that went into it, once.

    `faults` are signs of tampering. A result that is as it was signed, but whose data, settings or
    inputs have moved on, is `out_of_date`. One whose code has changed is `by_older_code`.
    """

    ledger: Ledger
    dataset: str
    settings: Mapping[str, Any]
    code_of: Callable[[str], str]  # today's digest of a stage, by its name
    found: dict[str, Attestation | None] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    out_of_date: dict[str, str] = field(default_factory=dict)  # each with the reason
    by_older_code: list[str] = field(default_factory=list)

    def follow(self, name: str) -> Attestation | None:
        """The attestation of results/`name`, unless that file itself fails a check."""
        if name in self.found:
            return self.found[name]
        self.found[name] = None
        try:
            signed = self.found[name] = self._checked(name)
        except OutOfDateError as error:
            self.out_of_date[name] = str(error)
            return None
        except IntegrityError as error:
            self.faults.append(str(error))
            return None
        older, store = signed.code != self.code_of(signed.stage), Store(self.ledger.project.store)
        for source, digest in signed.inputs.items():
            earlier = self.follow(source)
            # With the same approval and settings, only newer code makes other bytes. That takes
            # nothing from this result, while the store still has what it was made from.
            replaced = earlier is not None and earlier.outputs[source] != digest
            older = older or (replaced and store.holds(digest))
            if replaced and not older:
                self.out_of_date[name] = (
                    f"results/{name} was made from another results/{source} than is current. "
                    "Name it as a target of the workflow."
                )
        if older:
            self.by_older_code.append(name)
        return signed

    def _checked(self, name: str) -> Attestation:
        artifact = read_result(self.ledger, name)
        check_current(artifact, self.ledger, self.dataset, self.settings)
        committed = artifact.attestation.outputs.get("dataset/manifest.tsv")
        if committed not in (None, self.ledger.in_force(self.dataset).manifest):
            raise OutOfDateError(
                f"results/{name} describes other data than is approved. Run the workflow."
            )
        return artifact.attestation

    def lines(self, name: str) -> list[str]:
        """The tree under `name`, with each file shown where it first appears."""
        shown: set[str] = set()

        def branch(name: str, depth: int) -> list[str]:
            shown.add(name)
            signed = self.found[name]
            if signed is None:
                return [f"{'  ' * depth}✗ {name}"]
            mark = "  POISONED" if signed.poisoned else "  EXPERIMENT" if signed.experiment else ""
            lines = [f"{'  ' * depth}{name}  ({signed.stage}, {signed.outputs[name][:12]}){mark}"]
            for source in signed.inputs:
                lines += [] if source in shown else branch(source, depth + 1)
            return lines

        return branch(name, 0)
