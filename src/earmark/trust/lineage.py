"""Following results back to the approved root."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from earmark.errors import IntegrityError, RootMismatchError
from earmark.trust.attestation import Attestation, check_current, read_result
from earmark.trust.ledger import Ledger


@dataclass
class Lineage:
    """Checks each file that it is asked to follow, and all that went into it, once."""

    ledger: Ledger
    dataset: str
    settings: Mapping[str, Any]
    found: dict[str, Attestation | None] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def follow(self, name: str) -> Attestation | None:
        if name in self.found:
            return self.found[name]
        self.found[name] = None
        try:
            artifact = read_result(self.ledger, name)
            check_current(artifact, self.ledger, self.dataset, self.settings)
            committed = artifact.attestation.outputs.get("dataset/manifest.tsv")
            if committed not in (None, self.ledger.in_force(self.dataset).manifest):
                raise RootMismatchError(
                    f"results/{name} describes other data than is approved. Run the workflow."
                )
        except IntegrityError as error:
            self.faults.append(str(error))
            return None
        self.found[name] = artifact.attestation
        for source, digest in artifact.attestation.inputs.items():
            if (earlier := self.follow(source)) and earlier.outputs[source] != digest:
                self.faults.append(
                    f"results/{name} was made from another results/{source} than the one there "
                    "now. Delete both, and name it as a target of the workflow."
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
            mark = "  POISONED" * signed.poisoned
            lines = [f"{'  ' * depth}{name}  ({signed.stage}, {signed.outputs[name][:12]}){mark}"]
            for source in signed.inputs:
                lines += [] if source in shown else branch(source, depth + 1)
            return lines

        return branch(name, 0)
