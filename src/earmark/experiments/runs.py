"""The names of experiments, such as `flip/rate-0.01`, which are also their folders in results/."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction

from earmark.attacks.catalog import ATTACKS
from earmark.errors import InputError
from earmark.tsv import decimal_text

# Each way to train differently, with the settings that it reads. `thin-SHARE` is one more.
VARIANTS = {
    "balanced": (),
    "repaired": (),
    "noise": ("certify.sigma",),
    "bands": ("certify.band",),
    "hardened": ("audit",),
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_PARTS = (
    rf"(?:({'|'.join(VARIANTS)}|thin-{_NUMBER})/)?"
    rf"(?:clean|({'|'.join(ATTACKS)})/(rate|share|count)-({_NUMBER}))"
)
PATTERN = _PARTS.replace("(?:", "(").replace("(", "(?:")  # Snakemake allows no groups in it.


@dataclass(frozen=True)
class Run:
    """`amount` is a `rate` of the dataset, a `share` of victim training clips or a `count`."""

    attack: str = "clean"
    unit: str = "rate"
    amount: float = 0
    variant: str = ""

    @classmethod
    def parse(cls, name: str) -> "Run":
        """The run of a name that matches PATTERN."""
        match = re.fullmatch(_PARTS, name)
        assert match, "the workflow's wildcard constraint is the same pattern"
        variant, attack, unit, amount = match.groups(default="")
        run = cls(attack, unit, float(amount), variant) if attack else cls(variant=variant)
        if run.amount % 1 if unit == "count" else run.amount > 1:
            raise InputError(
                f"results/{name}: a count is a whole number, and a rate or a share is at most 1 "
                "(0.005 for 0.5%)."
            )
        if run.victim_share is not None and not 0 < run.victim_share < 1:
            raise InputError(f"results/{name}: the victim's share must lie between 0 and 1.")
        return run if run.victim_share is None else run.thinned(run.victim_share)

    def __str__(self) -> str:
        amount = f"/{self.unit}-{decimal_text(self.amount)}" if self.poisoned else ""
        return f"{self.variant}/{self.attack}{amount}".lstrip("/")

    @property
    def poisoned(self) -> bool:
        return self.attack != "clean"

    @property
    def hardened(self) -> bool:
        """Whether its model is the hardened one, and not the network."""
        return self.variant == "hardened"

    @property
    def attack_settings(self) -> tuple[str, ...]:
        """The settings that decide how this run poisons its clips."""
        return ATTACKS[self.attack].settings if self.poisoned else ()

    @property
    def training_settings(self) -> tuple[str, ...]:
        """The settings that decide how this run trains."""
        return (() if self.hardened else ("model", "train")) + VARIANTS.get(self.variant, ())

    @property
    def victim_share(self) -> float | None:
        """The victim class's share of the training set, if the set is thinned to give it one."""
        return float(self.variant[5:]) if self.variant.startswith("thin-") else None

    @property
    def control(self) -> "Run":
        """The clean run that this one is paired with."""
        return Run(variant="" if self.variant == "repaired" else self.variant)

    def as_variant(self, variant: str) -> "Run":
        """The same attack under another prefix, or with "" under none."""
        return replace(self, variant=variant)

    def thinned(self, victim_share: float) -> "Run":
        """The same attack on a training set of which the victim is this share."""
        return self.as_variant(f"thin-{decimal_text(victim_share)}")

    def requested(self, clips: int, victims: int) -> int:
        """How many flips are asked for. Exact, as 0.29 × 100 is 28.999… in floating point."""
        whole = {"rate": clips, "share": victims, "count": 1}[self.unit]
        return math.floor(Fraction(decimal_text(self.amount)) * whole)
