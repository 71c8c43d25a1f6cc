"""Which runs each table needs. The rules ask for these, and the stages read them."""

from collections.abc import Callable

from earmark.attacks.runs import TRIGGERS, Run
from earmark.attacks.search import fewest
from earmark.settings import Settings
from earmark.tsv import Row


def sweep(settings: Settings, attack: str = "flip") -> list[Run]:
    return [Run(), *(Run(attack, "rate", rate) for rate in settings.attack.rates)]


def triggers(settings: Settings) -> list[str]:
    audible = settings.dataset.kind != "arrays"
    return [trigger for trigger in TRIGGERS.values() if audible or trigger != "tone"]


def backdoor(settings: Settings, trigger: str) -> list[Run]:
    """The two controls, then the attack."""
    rate = settings.backdoor.rate or settings.attack.rates[0]
    attack = next(name for name, kind in TRIGGERS.items() if kind == trigger)
    return [Run(), Run("flip", "rate", rate), Run(attack, "rate", rate)]


def collapse(settings: Settings) -> list[Run]:
    runs = [
        Run(),
        *(Run("backdoor", "share", share) for share in settings.collapse.poisoned_shares),
    ]
    return [run.thinned(share) for share in settings.collapse.victim_shares for run in runs]


def defence(settings: Settings) -> dict[str, Run]:
    poisoned = Run("flip", "share", settings.defence.poisoned_share)
    return {
        "clean": Run(),
        "poisoned": poisoned,
        "repaired": poisoned.as_variant("repaired"),
        "balanced": poisoned.as_variant("balanced"),
        "balanced clean": Run(variant="balanced"),
    }


def trials(settings: Settings) -> list[Run]:
    """The runs that Table 5's controls are tried on."""
    return sweep(settings) + sweep(settings, "backdoor")[1:]


def thresholds(settings: Settings, read: Callable[[str], list[dict[str, str]]]) -> list[Row]:
    """Search for both thresholds, calling `read` with the name of each probe that it needs."""
    known = {int(row["flipped"]): row for row in read("threshold/start.tsv")}
    victims, clips = int(known[0]["victim_clips"]), int(known[0]["clips"])
    criteria: dict[str, Callable[[dict[str, str]], bool]] = {
        "lift above zero": lambda row: float(row["lift_low"]) > 0,
        f"ASR of {settings.threshold.asr:g}": lambda row: (
            float(row["asr"]) >= settings.threshold.asr
        ),
    }

    def search(criterion: str) -> Row:
        def passes(count: int) -> bool:
            if count not in known:
                (known[count],) = read(f"threshold/count-{count}.tsv")
            return criteria[criterion](known[count])

        before = len(known)
        fails_at, flips = fewest(passes, list(known), victims, settings.threshold.tolerance)
        measured = known[victims if flips is None else flips]
        return {
            "criterion": criterion,
            "reached": flips is not None,
            "flips": "not reached" if flips is None else flips,
            "fails_at": fails_at,
            "rate": None if flips is None else flips / clips,
            "victim_share": None if flips is None else flips / victims,
            **{
                key: float(value)
                for key, value in measured.items()
                if key.startswith(("asr", "lift"))
            },
            "trainings": (len(known) - before) * len(settings.seeds),
        }

    return [search(criterion) for criterion in criteria]
