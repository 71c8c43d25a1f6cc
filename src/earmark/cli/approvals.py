"""`earmark diff`, `approve` and `repair`"""

import re
import sys
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earmark import files, parallel
from earmark.cli.options import (
    ConfigFiles,
    Json,
    Yes,
    agreed,
    announce,
    configured,
    numbered,
    project_here,
    show,
    signer_names,
)
from earmark.errors import InputError, RootMismatchError, bullets
from earmark.trust import gate, manifest, proposals, screenings
from earmark.trust.diff import compare
from earmark.trust.entries import Entry, Screened
from earmark.trust.ledger import Ledger

if TYPE_CHECKING:
    from earmark.dataset.ingest import Ingested

Index = Annotated[int | None, typer.Argument(help="An approval's number in `earmark log`.")]
Everything = Annotated[bool, typer.Option("--all", help="List every id.")]


def diff(
    before: Index = None,
    after: Index = None,
    everything: Everything = False,
    configfile: ConfigFiles = None,
    as_json: Json = False,
) -> None:
    """Show how the data now, or a second approval, differs from an approval (the latest).

    Exits 1 if the data now differs, as the workflow would stop.
    """
    problems, notes = list[str](), list[str]()
    if before is not None and after is not None:
        ledger = Ledger(configured(configfile)[0] if configfile else project_here())
        old, new = numbered(ledger, before), numbered(ledger, after)
        samples, made_with = ledger.samples(new), vars(new)
    else:
        from earmark.dataset import policy

        project, settings = configured(configfile)
        ledger, name = Ledger(project), settings.dataset.name
        latest = ledger.latest(name) or ledger.in_force(name)  # Even if its key is revoked.
        old = latest if before is None else numbered(ledger, before)
        found = policy.data_now(ledger, settings, parallel.usable_cores(), write=False)
        samples, made_with = found.samples, found.made_with
        problems, notes = found.listing.problems, found.listing.notes
    changes = compare(ledger.samples(old), samples, vars(old), made_with)
    # Changed data gets the root that `approve` would sign.
    root = manifest.root(samples) if changes.changes or after is not None else old.root
    notes += gate.limits(old)
    lines = [*notes, f"Against approval {old.index} of '{old.dataset}':"]
    lines += changes.lines(None if everything else 10) or ["No sample has changed."]
    lines.append(f"Root {root}")
    lines += ["Problems:", bullets(problems)] if problems else []
    facts = {"before": old.root, "after": root, **asdict(changes)}
    show(as_json, facts | {"problems": problems, "notes": notes}, lines)
    raise typer.Exit(1 if after is None and root != old.root else 2 if problems else 0)


def _changes(ledger: Ledger, name: str, found: "Ingested", everything: bool) -> list[str]:
    """What a curator reads before approving."""
    if (old := ledger.latest(name)) is None:
        counts = Counter(sample.label for sample in found.samples).most_common()
        lines = [f"Dataset '{name}' is new:", *(f"{n:>8,}  {label}" for label, n in counts)]
        if not ledger.pin and ledger.why_not_new():
            lines.append(
                "This folder had approvals before. Approving starts a new log without them."
            )
        return lines
    changes = compare(ledger.samples(old), found.samples, vars(old), found.made_with)
    lines = changes.lines(None if everything else 10) or ["No sample has changed."]
    if not old.covers_groups:
        groups = {sample.group for sample in found.samples} - {""}
        lines.append(f"Groups enter the approval for the first time. There are {len(groups):,}.")
    return [f"Dataset '{name}' against approval {old.index}:", *lines]


def _waiting(ledger: Ledger, root: str) -> Entry | None:
    approvals = (each for each in proposals.pending(ledger) if each.kind == "approval")
    return next((each for each in approvals if each.approval.root == root), None)


def _warn_if_private(reason: str, found: "Ingested") -> None:
    from earmark.bundle import privacy

    classes = manifest.classes(found.samples)
    listed = [{"file": clip.file, "group": clip.group or ""} for clip in found.listing.clips]
    names = privacy.private_names(listed, classes)
    for finding in privacy.findings([("The reason", reason, True)], classes, names):
        print(
            f"{finding}. Every exported model will carry it, and will need --allow-private-text.",
            file=sys.stderr,
        )


def _decide(ledger: Ledger, root: str, screened: Screened | None, reason: str, yes: bool) -> str:
    """Ask the curator, and return their reason. Exits if they decline."""
    if waiting := _waiting(ledger, root):
        print(f"Signed so far by {', '.join(signer_names(waiting))}: {waiting.approval.reason!r}")
        if theirs := waiting.approval.screening:
            print(f"On their word, it was {theirs.describe()}.")
        reason = reason or waiting.approval.reason
    if screened:
        print(f"This root was {screened.describe()}.")
    else:
        print("This root has not been screened on this machine. `earmark screen` does that.")
    print(f"Root {root}", flush=True)
    if not agreed("Approve this root?", yes):
        print("Nothing was approved.", file=sys.stderr)
        raise typer.Exit(1)
    try:
        while not reason.strip():
            reason = "none given" if yes else input("Reason: ")
    except EOFError:
        raise InputError("No reason, so nothing was approved. Pass --reason TEXT.") from None
    return reason


def approve(
    reason: Annotated[str, typer.Option(help="Why, for the log.")] = "",
    yes: Yes = False,
    root: Annotated[str | None, typer.Option(help="Approve only this root.")] = None,
    everything: Everything = False,
    configfile: ConfigFiles = None,
) -> None:
    """Show what changed and how it was screened, ask, and approve exactly the data that was shown.

    With a quorum above one, each curator runs this. It also proposes a changed trust.quorum.
    """
    from earmark import config
    from earmark.corpus import source
    from earmark.dataset import policy

    if root is not None and not re.fullmatch("[0-9a-fA-F]{64}", root):
        raise InputError(f"--root is {root!r}. Give all 64 digits, as `earmark diff` prints them.")
    project, settings = configured(configfile)
    ledger, name = Ledger(project), settings.dataset.name
    source.provide(project, settings.dataset)
    found = policy.data_now(ledger, settings, parallel.usable_cores())
    policy.require_usable(found, settings)
    shown, old = manifest.root(found.samples), ledger.latest(name)
    # `diff` gives unchanged data the root of its approval, even of one that leaves groups out.
    as_before = manifest.root(policy.as_covered(found.samples, old))
    if root and root.lower() not in {
        shown,
        *([as_before] if old and old.root == as_before else []),
    }:
        raise RootMismatchError(f"The root is {shown}, not {root}. See `earmark diff`.")
    config.remember_dataset(project, settings)

    entry = None
    settled = policy.is_approved(ledger, name, found) and not _waiting(ledger, shown)
    if old and (settled or (root and root.lower() != shown)):
        print(f"Dataset '{name}' is as approval {old.index} has it. There is nothing to approve.")
    else:
        print("\n".join([*found.listing.notes, *_changes(ledger, name, found, everything)]))
        screened = screenings.recall(ledger, name, shown)
        _warn_if_private(reason, found)
        reason = _decide(ledger, shown, screened, reason, yes)
        if ledger.log.curators.quorum == 1:
            proposals.announce_keys(ledger)
        entry = proposals.approve(ledger, name, found.samples, reason, found.made_with, screened)
        announce(ledger, entry)
    wanted, curators = policy.wanted_quorum(ledger, settings), ledger.log.curators
    # Consent to a root, given beforehand, is no consent to need fewer signatures.
    about_data = root or (entry and (entry.lacking or (yes and (wanted or 0) < curators.quorum)))
    if wanted is None or wanted > len(curators.by_name) or about_data:
        print(*policy.quorum_notes(ledger, settings), end="\n" if wanted else "")
    elif agreed(
        f"Change the quorum from {curators.quorum} to {wanted}, as trust.quorum asks?", yes
    ):
        announce(ledger, proposals.change_curators(ledger, replace(curators, quorum=wanted)))


def repair(
    reviewed: Annotated[Path, typer.Argument(help="A table with id and action columns.")],
    configfile: ConfigFiles = None,
) -> None:
    """Drop or relabel the clips in a reviewed list, without editing the dataset's files.

    An action is `drop`, `relabel` (to the row's `suggested` label), `undo`, or `keep` or blank.
    """
    from earmark.corpus import corrections, source
    from earmark.dataset import policy

    project, settings = configured(configfile)
    listing, before = policy.delivered(Ledger(project), settings)
    after = corrections.review(reviewed, listing, source.folder(project, settings.dataset), before)
    if after == before:
        print(
            f"{reviewed} changes nothing: it was applied before, or no row's `action` is drop, "
            "relabel or undo."
        )
        return
    files.write(path := project.corrections(settings.dataset.name), corrections.dump(after))
    drops = sum(each.label is None for each in after.values())
    print(f"{path} now relabels {len(after) - drops:,} clips and drops {drops:,}.")
    print("A row with no action is left as it is, even a flagged validation or test clip.")
    print("Check that with `earmark screen`, and accept it with: earmark approve --reason TEXT")
