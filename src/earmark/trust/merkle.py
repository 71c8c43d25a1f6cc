"""RFC 6962 roots and inclusion proofs (section 2.1), on pymerkle. Indices count from zero."""

from collections.abc import Iterable, Sequence

from pymerkle import InclusionProof, InmemoryTree, InvalidProof
from pymerkle.core import _inclusion_path_layout


def _tree(leaves: Iterable[bytes]) -> InmemoryTree:
    tree = InmemoryTree("sha256")
    tree.append_entries(leaves)
    return tree


def root(leaves: Iterable[bytes]) -> str:
    """The tree's root, in hex."""
    return bytes(_tree(leaves).get_root()).hex()


def prove(leaves: Sequence[bytes], index: int) -> list[str]:
    """The audit path: the hashes of the leaf's siblings, from the leaf up."""
    return [digest.hex() for digest in _tree(leaves).prove_inclusion(index + 1).path[1:]]


def check(leaf: bytes, index: int, size: int, path: Sequence[str], expected_root: str) -> bool:
    """Whether `path` puts `leaf` at `index` in the tree of `size` leaves with that root."""
    base = bytes.fromhex(root([leaf]))
    # pymerkle wants each sibling's side spelled out, though index and size determine it.
    sides, _ = _inclusion_path_layout(index + 1, size)
    try:
        hashes = [base, *map(bytes.fromhex, path)]
        proof = InclusionProof("sha256", True, size, index + 1, sides, hashes)
        proof.verify(base, bytes.fromhex(expected_root))
    except (InvalidProof, ValueError):
        return False
    return True
