"""What the entries of a log say."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from earmark.trust.curators import Curators
from earmark.trust.envelope import Envelope, Statement
from earmark.trust.keys import PIPELINE, PublicKey

# `keys` is only in logs of release 0.1, where it both vouches and revokes.
KINDS = "approval", "curators", "vouch", "retire", "keys"
_APPROVAL = {
    "index": int,
    "root": str,
    "size": int,
    "time": str,
    "reason": str,
    "settings": dict,
    "code": str,
    "probe": str,
}
VERDICTS = "clear", "unsure", "suspect"  # from the most reassuring to the least


class Screened(NamedTuple):
    """What `earmark screen` said of a root."""

    verdict: str
    against: int | None  # an approval's number, or None if the whole dataset was audited
    clips: int  # that were judged
    flagged: int

    @classmethod
    def read(cls, facts: Any) -> "Screened":
        """Raises one of `envelope.MALFORMED` if the facts are not a whole verdict."""
        found = cls(*(facts[name] for name in cls._fields))
        numbers = found.against or 0, found.clips, found.flagged
        if found.verdict not in VERDICTS or any(type(each) is not int for each in numbers):
            raise ValueError
        return found

    def describe(self) -> str:
        """Such as "screened against approval 2: clear, with 0 of 300 labels flagged"."""
        how = "as a whole" if self.against is None else f"against approval {self.against}"
        flags = f", with {self.flagged:,} of {self.clips:,} labels flagged" if self.clips else ""
        return f"screened {how}: {self.verdict}{flags}"


@dataclass(frozen=True)
class Approval:
    """The curators' word that a dataset has this root. `index` numbers a log's approvals."""

    envelope: Envelope = field(repr=False, compare=False)
    id: str
    signers: tuple[str, ...]  # key ids
    covers_groups: bool
    dataset: str
    manifest: str
    index: int
    root: str
    size: int
    time: str
    reason: str
    settings: dict[str, Any]
    code: str
    probe: str
    screening: Screened | None = None  # as the first signer found it

    @classmethod
    def read(cls, envelope: Envelope, statement: Statement, signers: tuple[str, ...]) -> "Approval":
        """Raises one of `envelope.MALFORMED` if the statement is not a whole approval."""
        ((dataset, manifest),) = statement.subjects.items()
        values = {name: statement.predicate[name] for name in _APPROVAL}
        if any(type(values[name]) is not kind for name, kind in _APPROVAL.items()):
            raise TypeError
        if (
            not (dataset + values["time"] + values["root"]).isprintable()
            or len(bytes.fromhex(manifest)) != 32
        ):
            raise ValueError
        if (screening := statement.predicate.get("screening")) is not None:
            values["screening"] = Screened.read(screening)
        covers_groups = statement.version > 1
        return cls(envelope, envelope.id, signers, covers_groups, dataset, manifest, **values)


@dataclass(frozen=True)
class Entry:
    """One statement, with the keys whose signatures verify and the curators who had to sign."""

    envelope: Envelope = field(repr=False, compare=False)
    statement: Statement
    signers: tuple[str, ...]
    before: Curators

    @property
    def kind(self) -> str:
        return self.statement.kind

    @property
    def approval(self) -> Approval:
        return Approval.read(self.envelope, self.statement, self.signers)

    @property
    def after(self) -> Curators:
        """The curators once this entry is in force."""
        changed = self.kind == "curators"
        return Curators.from_json(self.statement.predicate) if changed else self.before

    @property
    def listed_keys(self) -> list[PublicKey]:
        """The keys that the entry vouches for or, in release 0.1's form, revokes."""
        if self.kind == "vouch":
            return [PublicKey.from_text(PIPELINE, key) for key in self.statement.predicate["keys"]]
        listed = self.statement.predicate["keys"] if self.kind == "keys" else []
        return list(map(PublicKey.from_json, listed))

    @property
    def lacking(self) -> int:
        """How many more curators must sign: a quorum of those before, and of those after."""
        return max(self.before.lacking(self.signers), self.after.lacking(self.signers))

    def stands(self, revoked: frozenset[str]) -> bool:
        """Whether the entry still has its quorum without the revoked keys."""
        return not self.before.lacking(set(self.signers) - revoked)

    def describe(self) -> str:
        """What the entry does, in words. Raises one of `envelope.MALFORMED` if that is unclear."""
        if self.kind == "approval":
            each = self.approval
            said = f"{each.dataset}  {each.size:,} clips  {each.root[:16]}  {each.reason!r}"
            return f"{said}  screened: {each.screening.verdict}" if each.screening else said
        if self.kind == "retire":
            (dataset,) = self.statement.subjects
            return f"dataset {dataset!r} is retired"
        if self.kind == "curators":
            first = not self.statement.predicate["previous"]
            return self.after.changes_from(Curators({}) if first else self.before)
        return "; ".join(
            f"{key.role} key {key.id[:16]} is {'revoked' if key.revoked else 'vouched for'}"
            for key in self.listed_keys
        )
