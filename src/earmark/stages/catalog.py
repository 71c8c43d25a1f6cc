"""Every stage: the function that it calls and the settings that its outputs depend on."""

from typing import NamedTuple


class Stage(NamedTuple):
    call: str
    settings: tuple[str, ...] = ()
    gated: bool = True  # False for the stages that lead up to the gate


_PAIR = "attack.victim", "attack.target"
_SWEEP = "attack.rates", "seeds"

STAGES = {
    "fetch": Stage("dataset:fetch", gated=False),
    "commit": Stage("dataset:commit", ("dataset.seconds", "features", "split"), gated=False),
    "sign": Stage("dataset:sign", gated=False),
    "gate": Stage("dataset:check"),
    "table1": Stage("dataset:table1"),
    "derive": Stage(
        "experiment:declare", (*_PAIR, "backdoor.patch", "backdoor.blend", "backdoor.tone")
    ),
    "train": Stage("training:train", ("model", "train", "certify.sigma", "certify.band")),
    "evaluate": Stage("evaluation:evaluate", ("dataset.licence",)),
    "trigger": Stage("evaluation:trigger"),
    "tone_examples": Stage("experiment:tone_examples", (*_PAIR, "backdoor.tone")),
    "summary": Stage("findings:summary", ("seeds",)),
    "table2": Stage("findings:table2", _SWEEP),
    "table3": Stage("findings:table3", (*_SWEEP, "backdoor.rate")),
    "triggers": Stage("findings:triggers", (*_SWEEP, "backdoor.rate")),
    "stealth": Stage("findings:stealth", _SWEEP),
    "probe": Stage("findings:probe", _SWEEP),
    "threshold": Stage("findings:threshold", (*_SWEEP, "threshold")),
    "collapse": Stage("findings:collapse", ("seeds", "collapse")),
    "table4": Stage("table4:table4"),
    "monitor": Stage("monitoring:monitor", ("seeds",)),
    "audit": Stage("auditing:audit"),
    "differential": Stage("auditing:differential"),
    "review": Stage("pages:review"),
    "defence": Stage("auditing:defence", ("seeds", "defence")),
    "detector": Stage("detection:fit"),
    "detection": Stage("detection:measure", (*_PAIR, "backdoor")),
    "certify": Stage("certification:certify", ("seeds", "certify", "backdoor.patch")),
    "controls": Stage("controls:trial", ("seeds",)),
    "table5": Stage("controls:table5", _SWEEP),
    "plots": Stage("pages:plots", (*_PAIR, "seeds", "backdoor")),
    "report": Stage("pages:report"),
}
