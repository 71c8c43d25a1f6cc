"""The risk page: five questions, each with its answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from earmark.experiments.results import Results
from earmark.report import answers, markup, risk_answers
from earmark.report.risk_answers import Advice, Step
from earmark.tsv import Row

MOST_PAIRS = 4


@dataclass(frozen=True)
class Answers:
    poison: answers.Poison
    audit: list[str]
    recognised: list[str]
    harm: list[str]
    hardening: list[str]
    certificates: list[str]
    advice: Advice
    steps: list[Step]
    attacks: list[Row]  # each attack, with both models' figures
    others: list[Row]  # the most exposed pairs with another victim

    @classmethod
    def of(cls, results: Results) -> Self:
        """From risk.tsv and the files beside it."""
        settings, rows = results.settings, results.rows("risk.tsv")
        network, hardened = ([r for r in rows if r["model"] == m] for m in ("network", "hardened"))
        audit, gain = results.json("audit/verdict.json"), results.json("risk/gain.json")
        poison = answers.poison(audit, results.rows("clean/monitors.tsv"))
        exposed = {row["victim"]: row for row in results.rows("risk/exposed.tsv")}
        victim, advice = settings.attack.victim, risk_answers.advice(hardened[0], gain)
        recalls = [r for r in results.rows("hardened/clean/certified.tsv") if r["class"] == victim]
        certificates = risk_answers.certificates(exposed.pop(victim), recalls)
        others, clean = list(exposed.values())[:MOST_PAIRS], (network[0], hardened[0])
        return cls(
            poison,
            audit["summary"][1:],
            risk_answers.recognised(network[0]),
            risk_answers.harm(network, settings.threshold.lift),
            risk_answers.hardening(hardened, gain, poison.verdict),
            certificates,
            advice,
            risk_answers.steps(
                poison.verdict, advice, clean, settings.seeds[0], next(iter(others), None)
            ),
            [
                ours | {f"hardened_{name}": value for name, value in theirs.items()}
                for ours, theirs in zip(network, hardened, strict=True)
            ],
            others,
        )

    @property
    def headlines(self) -> list[str]:
        """The answers in brief."""
        return [f"{self.poison.headline}.", self.harm[0], self.hardening[0]]

    def page(self, results: Results, provenance: Mapping[str, Any]) -> bytes:
        """The HTML file."""
        values = {
            "plot_png": results.read("plots/risk.png"),
            "gate": results.json("dataset/gate.json"),
        }
        values |= {"settings": results.settings, **provenance, **vars(self)}
        return markup.render("risk.html", values)
