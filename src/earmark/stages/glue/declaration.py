"""What a rule declares about its stage. Reruns, the memo and the attestation all follow from it."""

from dataclasses import dataclass
from typing import Any

from earmark import code, files
from earmark.settings import Settings


@dataclass(frozen=True)
class Declaration:
    """`adapter` is the stage's module, whose function of the same name makes the outputs."""

    adapter: str
    reads: tuple[str, ...] = ()  # the settings, or sections of them, that the outputs depend on
    gated: bool = True  # False for the stages that lead up to the gate

    @property
    def name(self) -> str:
        return self.adapter.rpartition(".")[2]

    @property
    def code(self) -> str:
        """The hash of every file that runs in this stage's process."""
        return code.digest(self.adapter, "earmark.stages.glue.main")

    def values(self, settings: Settings) -> dict[str, Any]:
        """The declared settings, by dotted name."""
        return settings.flat(*self.reads) if self.reads else {}

    def key(self, settings: Settings) -> dict[str, Any]:
        """All that decides the outputs, besides the inputs."""
        return {"stage_code": self.code, "settings": self.values(settings)}


def code_of(stage: str) -> str:
    """Today's digest of the stage of this name, or "" if there is no longer one."""
    for package in "stages", "drills":
        if stage.isidentifier() and (files.PACKAGE / package / f"{stage}.py").exists():
            return Declaration(f"earmark.{package}.{stage}").code
    return ""
