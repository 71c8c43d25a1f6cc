"""The model card, in Hugging Face's form: Markdown under a YAML header."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from earmark import tables
from earmark.bundle.opening import is_superseded
from earmark.bundle.scores import Tested
from earmark.bundle.trained import Trained
from earmark.experiments.interval import Interval
from earmark.report.markup import number
from earmark.trust.attestation import Artifact
from earmark.trust.holder import Holder

if TYPE_CHECKING:
    from earmark.bundle.runnable import Runnable

VERDICT, RISK = FINDINGS = "audit/verdict.json", "risk.tsv"
NOT_MEASURED = "not measured"
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|:(?=//)|(?<![^\W_])_|_(?![^\W_])")  # not dog_bark's _


def write(
    trained: Trained,
    tested: Tested,
    onnx: "Runnable",
    findings: Mapping[str, Artifact],
    curators: Holder,
) -> bytes:
    """The card. `findings` has those of FINDINGS that are signed and current."""
    approval, signed = trained.approval, trained.artifact.attestation
    accuracy, by_class = tested.share_right(), tested.by_class(trained.model.classes)
    approvers = {
        name: [keyid for keyid in approval.signers if keyid in curators.curators[name]]
        for name in curators.among(approval.signers)
    }
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _text, "figure": _figure, "number": number}
    environment.globals["interval"] = _interval
    body = environment.get_template("card.md").render(
        trained=trained,
        signed=signed,
        approval=approval,
        approvers=approvers,
        superseded=is_superseded(trained.ledger.log, approval),
        splits=Counter(sample.split for sample in trained.samples),
        test_clips=len(tested.truth),
        test_groups=len(set(tested.families)),
        accuracy=accuracy,
        by_class=by_class,
        onnx=onnx,
        verdict=json.loads(findings[VERDICT].data) if VERDICT in findings else None,
        risk=tables.load(findings[RISK].data).to_dicts() if RISK in findings else None,
        risk_settings=findings[RISK].attestation.settings if RISK in findings else {},
    )
    header = yaml.safe_dump(_header(trained, accuracy, by_class), sort_keys=False, width=200)
    return f"---\n{header}---\n\n{body}".encode()


def _header(
    trained: Trained, accuracy: Interval | None, by_class: list[dict[str, Any]]
) -> dict[str, Any]:
    """It has no licence, because the dataset's is not the model's."""
    signed, approval = trained.artifact.attestation, trained.approval
    task = "other" if trained.extractor.arrays else "audio-classification"
    marks = {"experiment": signed.experiment, "poisoned": signed.poisoned}
    figures = [("accuracy", "Accuracy", accuracy)]
    figures += [("recall", f"Recall of {row['name']}", row["recall"]) for row in by_class]
    result = {
        "task": {"type": task},
        "dataset": {
            "type": approval.dataset,
            "name": approval.dataset,
            "split": "test",
            "revision": approval.root,
        },
        "metrics": [
            {"type": kind, "name": name, "value": round(found.mean, 4)}
            for kind, name, found in figures
            if found
        ],
    }
    name = f"{approval.dataset}-{'hardened' if trained.is_hardened else 'network'}"
    return {
        "library_name": "onnx",
        "pipeline_tag": task,
        "tags": ["earmark", *(mark for mark, holds in marks.items() if holds)],
        "model-index": [{"name": name, "results": [result]}],
    }


def _text(value: object) -> str:
    """A user's words, which Markdown then shows as they are, on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def _interval(row: Mapping[str, Any], name: str) -> Interval | None:
    return None if row.get(name) is None else Interval.read(row, name)


def _figure(found: Interval | None, kind: str = "share") -> str:
    if found is None:
        return NOT_MEASURED
    mean, low, high = (number(each, kind) for each in found)
    return f"{mean} ({low} to {high})"
