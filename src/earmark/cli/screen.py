"""`earmark screen`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark import files, parallel, tsv
from earmark.cli.options import ConfigFiles, Json, configured, numbered, show
from earmark.errors import InputError
from earmark.trust import exchange, manifest, screenings
from earmark.trust.entries import Approval, Screened
from earmark.trust.ledger import Ledger
from earmark.trust.pin import Pin

if TYPE_CHECKING:
    from earmark.dataset.access import ClipData
    from earmark.experiments.screening import Screening

FOLDER = Path("logs/screen")
RULE = (
    "A clip's score is the estimated chance that it belongs to the suggested class, and not to its "
    "label, judged by the approved clips. It is flagged when that is above 50%. Once a pair of "
    "classes is named as attacked, a clip is also flagged when the chance that it is one of those "
    "flips is above 20%, so some flagged labels are more likely right than wrong."
)


def screen(
    approval: Annotated[
        int | None, typer.Argument(help="An approval's number in `earmark log`.")
    ] = None,
    base: Annotated[
        Path | None,
        typer.Option(help="For a pull request: the base branch's config/pin.json."),
    ] = None,
    configfile: ConfigFiles = None,
    as_json: Json = False,
) -> None:
    """Judge what has changed since an approval (the latest), and write a page to review it on.

    Exits 0 if that is clear, and 1 if it is suspect or unsure. It approves nothing. With no
    approval yet, it audits the whole dataset.
    """
    from earmark.audit.screening.reasons import Reason
    from earmark.corpus import source
    from earmark.dataset import policy
    from earmark.dataset.access import ClipData
    from earmark.experiments import screening
    from earmark.report import screen_summary

    project, settings = configured(configfile)
    ledger, name = Ledger(project), settings.dataset.name
    against = _approval_to_compare(ledger, name, approval, base)
    source.provide(project, settings.dataset)
    now = policy.data_now(ledger, settings, parallel.usable_cores())
    # A new class is worth screening even if it lacks the test clips that an approval needs.
    if not against or not now.samples or now.listing.problems != now.class_problems:
        policy.require_usable(now, settings, "screened")
    listed = {clip.id: {"file": clip.file} for clip in now.listing.clips}
    data = ClipData(ledger, settings, now.samples, now.shards, listed)
    if against:
        found = screening.of_changes(data, ledger.samples(against))
    else:
        found = screening.of_everything(data)
    if now.class_problems:
        unusable = Reason("unusable", "unsure", {"problems": now.class_problems})
        found = replace(found, reasons=[*found.reasons, unusable])

    root = manifest.root(now.samples)
    facts = {"dataset": name, "root": root, **screen_summary.as_json(found, against)}
    number = against.index if against else None
    verdict = Screened(facts["verdict"], number, len(found.clips), facts["flagged"])
    screenings.remember(ledger, name, root, against, verdict)
    page = _write_review(data, found, facts)
    for note in now.listing.notes:
        print(note, file=sys.stderr)
    lines = ["\n  ".join(facts["summary"]), f"Root {root}"]
    if page and facts["verdict"] == "clear" and not facts["flagged"]:
        lines.append(f"The clips are in {page}. To accept them: earmark approve --reason TEXT")
    elif page:
        lines.append(f"Review the clips in {page}, and apply your decisions with `earmark repair`.")
    show(as_json, facts | {"page": page}, lines)
    raise typer.Exit(0 if facts["verdict"] == "clear" else 1)


def _approval_to_compare(
    ledger: Ledger, dataset: str, number: int | None, base: Path | None
) -> Approval | None:
    if not ledger.pin and ledger.why_not_new():
        ledger.in_force(dataset)  # That raises, and says what became of the approvals.
    if base and number is not None:
        raise InputError("Give an approval's number or --base, but not both.")
    if base:
        pin = Pin.parse(base.read_bytes(), str(base))
        exchange.check_against(ledger.project, pin)
        return screenings.baseline(ledger, dataset, pin.size)
    if number is None:
        return screenings.baseline(ledger, dataset)
    approval = numbered(ledger, number)
    if approval.dataset != dataset or ledger.is_revoked(approval):
        fault = (
            "is signed by a revoked key" if approval.dataset == dataset else "is another dataset's"
        )
        raise InputError(f"Approval {number} {fault}. Choose another from `earmark log`.")
    return approval


def _write_review(data: "ClipData", found: "Screening", facts: dict[str, Any]) -> str | None:
    """Write the page and the table, and return the page's path. With no clips there is neither."""
    from earmark.report import review, screen_summary

    page, table = (data.ledger.project.root / FOLDER / n for n in ("review.html", "suspects.tsv"))
    if not found.clips:
        for outdated in page, table:
            outdated.unlink(missing_ok=True)
        return None
    clips = [
        review.Judged(
            c.sample, c.suggested, c.score, c.flagged, screen_summary.notes(c), c.original
        )
        for c in found.clips
    ]
    about = {name: facts[name] for name in ("dataset", "root")}
    findings = review.Findings(
        "screen",
        facts["verdict"],
        facts["summary"],
        clips,
        found.trusted,
        about | {"synthetic": data.settings.dataset.synthetic},
        review.RULE if found.audit else RULE,
        facts["audit"] and facts["audit"]["classes"],
    )
    source = review.Source(data.ledger, data.settings, data.bank, data.waveform)
    files.write(page, review.page(findings, source))
    rows = [{"id": row["id"], "action": None, **row} for row in facts["clips"]]
    files.write(table, tsv.dump(rows))
    return str(FOLDER / page.name)
