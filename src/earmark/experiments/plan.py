"""Which runs each table needs. The rules ask for these, and the stages read them."""

from earmark.attacks.catalog import ATTACKS, TRIGGERS, Trigger
from earmark.experiments.runs import Run
from earmark.settings import Settings


def sweep(settings: Settings, attack: str = "flip") -> list[Run]:
    """The clean run, then the attack at each rate."""
    return [Run(), *(Run(attack, "rate", rate) for rate in settings.attack.rates)]


def triggers(settings: Settings) -> list[Trigger]:
    """The triggers that this dataset can carry."""
    audible = settings.dataset.kind != "arrays"
    return [trigger for trigger in TRIGGERS.values() if audible or not trigger.needs_audio]


def backdoor(settings: Settings, trigger: Trigger) -> list[Run]:
    """The two controls, then the attack."""
    rate = settings.backdoor.rate or settings.attack.rates[0]
    attack = next(attack for attack in ATTACKS.values() if attack.trigger == trigger)
    return [Run(), Run("flip", "rate", rate), Run(attack.name, "rate", rate)]


def collapse(settings: Settings) -> list[Run]:
    """For each share of the victim: the clean run, then each strength of the backdoor."""
    poisoned = (Run("backdoor", "share", share) for share in settings.collapse.poisoned_shares)
    runs = [Run(), *poisoned]
    return [run.thinned(share) for share in settings.collapse.victim_shares for run in runs]


def defence(settings: Settings) -> dict[str, Run]:
    """The rows of defence.tsv, by name."""
    poisoned = Run("flip", "share", settings.defence.poisoned_share)
    return {
        "clean": Run(),
        "poisoned": poisoned,
        "repaired": poisoned.as_variant("repaired"),
        "balanced": poisoned.as_variant("balanced"),
        "balanced clean": Run(variant="balanced"),
    }


def controls(settings: Settings) -> list[Run]:
    """The runs that Table 5's controls are tried on."""
    return sweep(settings) + sweep(settings, "backdoor")[1:]


RISK_ATTACKERS, RISK_SHARES = {"random": "flip", "chosen": "chosen"}, (0.1, 0.25, 0.5)


def risk_attacks(variant: str = "") -> list[Run]:
    """The attacks of risk.tsv, on the network or with "hardened" on that model."""
    attacks = RISK_ATTACKERS.values()
    return [Run(attack, "share", share, variant) for attack in attacks for share in RISK_SHARES]
