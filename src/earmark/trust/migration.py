"""Taking over the approvals of release 0.1, which kept them in EARMARK_HOME by the project's path.

The log is copied as it is and gets a pin. Nothing is signed, so no secret is needed.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from earmark import notes
from earmark.errors import InputError, IntegrityError
from earmark.progress import log as terminal
from earmark.project import Project
from earmark.trust import log as logs
from earmark.trust.curators import Curators
from earmark.trust.entries import KINDS
from earmark.trust.envelope import MALFORMED, Envelope
from earmark.trust.keys import CURATOR, Keyring, Keys, PublicKey, by_id
from earmark.trust.log import Log
from earmark.trust.logfiles import LOG, LogFiles
from earmark.trust.store import Store


def read_old_log(data: bytes, known: Keys, name: str) -> Log:
    """A log of release 0.1, whose head must be signed by a curator key among the `known`."""
    envelopes, head = logs.split(data, name)
    if head is None or not envelopes:
        raise IntegrityError(f"{name} has been shortened: it does not end with a signed head.")
    unrevoked = {keyid: replace(key, revoked=False) for keyid, key in known.items()}
    signed = head.open(unrevoked, CURATOR, f"The head of {name}", "head")
    if signed.subjects != {"log": logs.root(envelopes)}:
        raise IntegrityError(f"{name} has been shortened or altered: its head signs other entries.")
    try:
        claims = (each.claim(f"An entry of {name}", *KINDS) for each in envelopes)
        listed = [
            PublicKey.from_json(k) for c in claims if c.kind == "keys" for k in c.predicate["keys"]
        ]
    except MALFORMED:
        raise IntegrityError(f"{name} has a signed keys entry that is not whole.") from None
    keys = by_id([*listed, *known.values()])
    signers = {keyid for each in (*envelopes, head) for keyid in each.signatures_by(keys)}
    last = next(iter(head.signatures_by(unrevoked)))
    curators = Curators(
        {CURATOR: unrevoked[last]},
        revoked=frozenset(key.id for key in listed if key.revoked) - {last},
        earlier=tuple(
            PublicKey(CURATOR, keys[k].raw) for k in sorted(signers) if keys[k].role == CURATOR
        ),
    )
    return replace(Log.replay(envelopes, name, curators), head=head)


def _hint(project: Project) -> Path:
    return project.store / "approved-in"


def _names(folder: Path) -> set[str]:
    """The datasets in an old log, unchecked."""
    with suppress(IntegrityError):
        envelopes, _ = logs.split((folder / LOG).read_bytes(), "it")
        claims = [each.claim("it", *KINDS) for each in envelopes]
        return {name for each in claims if each.kind == "approval" for name in each.subjects}
    return {"damaged"}


def _old_folders(project: Project) -> list[Path]:
    """Where release 0.1 would look: by this path, and by the path that its hint names."""
    hint = _hint(project).read_text(errors="replace").strip() if _hint(project).is_file() else ""
    folders = [project.state] if not project.recall(_done(project)) else []
    if re.fullmatch("[0-9a-f]{32}", hint) and hint != project.state.name:
        folders.append(project.state.with_name(hint))
    folders = [folder for folder in folders if (folder / LOG).exists()]
    if project.demo:
        return [folder for folder in folders if project.dataset in _names(folder)]
    return [folder for folder in folders if _is_own(project, _names(folder))]


def _is_own(project: Project, datasets: set[str]) -> bool:
    """The demo's approval does not use up the first use. But a user's data may have its name."""
    return datasets != {"demo"} or project.dataset == "demo"


def _done(project: Project) -> str:
    return "demo-migrated" if project.demo else "migrated"


def is_due(project: Project) -> bool:
    """Whether the project has no pin, and release 0.1 left approvals for it in this home."""
    fresh = not project.pin.exists() and not (project.approvals / LOG).exists()
    return fresh and bool(_old_folders(project))


def left_signs(project: Project) -> bool:
    """Whether the folder shows that other data than the demo's was once approved for it."""
    if project.demo:
        return False
    result = project.results / "dataset" / "approval.json"
    if result.exists():
        with suppress(IntegrityError):
            claim = Envelope.parse(result.read_bytes(), "it").claim("it", "approval")
            demos = replace(project, demo=True).approvals / LOG
            in_demo = demos.exists() and result.read_bytes() in demos.read_bytes()
            return not in_demo and _is_own(project, set(claim.subjects))
        return True
    return _hint(project).exists() and not any((project.root / "data").glob("demo*"))


def _read(folder: Path, keyring: Keyring) -> Log:
    known, imported = keyring.public_keys(), folder / "curators.json"
    if imported.exists():
        remedy = "Delete it, and take the log again with `earmark log import`"
        try:
            listed = map(PublicKey.from_json, notes.read(imported, remedy, {"keys": list})["keys"])
            known = by_id([*known.values(), *listed])
        except MALFORMED:
            raise InputError(f"{imported} is damaged. {remedy}.") from None
    log = read_old_log((folder / LOG).read_bytes(), known, str(folder / LOG))
    own = keyring.public_keys()
    if log.curators.keys.keys() <= own.keys():  # The curator may have rotated since the last entry.
        current = keyring.current(CURATOR)
        good = [key for key in own.values() if key.role == CURATOR and key.good]
        key = (
            current.key if current else good[0] if len(good) == 1 else log.curators.by_name[CURATOR]
        )
        log.curators = replace(log.curators, by_name={CURATOR: key})
    return log


def migrate(files: LogFiles, keyring: Keyring) -> None:
    """Give the project its pin and approvals/. What release 0.1 wrote in the home stays."""
    project = files.project
    found = {folder: _read(folder, keyring) for folder in _old_folders(project)}
    folder = max(found, key=lambda each: len(found[each].entries))
    log = found[folder]
    try:
        for other in found.values():
            logs.require_extension(log.envelopes, other.envelopes, "")
    except IntegrityError:
        raise IntegrityError(
            f"Release 0.1 left two different logs that could be this project's: "
            f"{' and '.join(str(each / LOG) for each in found)}. Move the wrong one away."
        ) from None
    for approval in log.approvals():
        for each in found:
            if data := Store(each / "manifests").get(approval.manifest):
                Store(project.store).put(data)
    files.write(log)
    project.remember(_done(project), {})
    if not project.demo:
        _hint(project).unlink(missing_ok=True)
        terminal.warning(
            "This project's approvals are now in approvals/ and config/pin.json. Commit both."
        )
