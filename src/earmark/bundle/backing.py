"""Making sure, before an export, that a holder will be able to trust the pipeline's keys."""

from collections import defaultdict

from earmark.errors import InputError
from earmark.progress import log
from earmark.trust import proposals
from earmark.trust.entries import Approval
from earmark.trust.holder import Holder
from earmark.trust.keys import PublicKey
from earmark.trust.ledger import Ledger


def own_curators(ledger: Ledger) -> Holder:
    """A holder who has the keys of all who were ever curators, and wants any one of them."""
    chained = [each for each in ledger.log.entries if "previous" in each.statement.predicate]
    history = [*(each.before for each in chained), ledger.log.curators]
    # Release 0.1 had one curator, who is the first that the log names.
    owners = {key.id: (min(history[0].by_name), key) for key in history[0].earlier}
    owners |= {key.id: (name, key) for each in history for name, key in each.by_name.items()}
    curators: dict[str, dict[str, PublicKey]] = defaultdict(dict)
    for name, key in owners.values():
        curators[name][key.id] = key
    return Holder(dict(curators), 1, ledger.revoked)


def ensure_vouched(ledger: Ledger, keys: list[PublicKey]) -> None:
    """A machine trusts its own pipeline keys unasked, but a holder needs the log's word for them.

    A curator who is a quorum alone gives it here, as at first use.
    """
    named = ledger.log.keys(ledger.revoked)
    lacking = {key.id: key for key in keys if not (key.id in named and named[key.id].good)}
    if not lacking:
        return
    curators = ledger.log.curators
    secrets = {each.key.id for each in proposals.own_secrets(ledger)} - ledger.revoked
    # A key that only a revoked curator vouched for may be the thief's, so it takes a decision.
    if curators.lacking(secrets) or not lacking.keys().isdisjoint(named):
        raise InputError(
            f"No curator has vouched for pipeline key {min(lacking)[:16]}, so nobody else could "
            "verify the bundle. Send a curator the output of `earmark keys export pipeline`. They "
            "run `earmark keys vouch FILE`, and you pull their approvals/ and export again."
        )
    entry = proposals.vouch(ledger, list(lacking.values()))
    log.warning(f"In the log: {entry.describe()}. Commit config/pin.json and approvals/.")


def not_backing(ledger: Ledger, approval: Approval, keys: list[PublicKey]) -> list[str]:
    """The curators who signed the approval, but nothing since one of the keys was vouched for."""
    holder = own_curators(ledger)
    entry = holder.approval(ledger.log, approval.id, "the log")
    backers = [holder.among(holder.backing(ledger.log, entry, key.id)) for key in keys]
    return [name for name in holder.among(entry.signers) if any(name not in b for b in backers)]
