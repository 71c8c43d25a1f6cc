"""Failures that reach the user as a message and an exit status, never as a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from errno import EDQUOT, ENOSPC


class EarmarkError(Exception):
    """A failure whose message names the file, the cause and the next step."""

    status = 2


class InputError(EarmarkError):
    """A config, a dataset or a command line that cannot be used as it is."""


class IntegrityError(EarmarkError):
    """Something is not what was approved or signed. `check` names the check that noticed."""

    status = 1
    check = "approval"


class RootMismatchError(IntegrityError):
    """The data's Merkle root is not the approved one."""

    check = "Merkle root"


class DigestError(IntegrityError):
    """Bytes do not have the hash that was signed for them."""

    check = "SHA-256"


class SignatureError(IntegrityError):
    """A signature is missing, damaged, or made by a key that may not make it."""

    check = "signature"


class SubstitutionError(IntegrityError):
    """A validly signed file stands where another was asked for."""

    check = "identity"


class OutOfDateError(SubstitutionError):
    """A result is as it was signed, but from data, settings or inputs that have since changed."""


def explain(error: EarmarkError | OSError) -> tuple[str, int]:
    """The message and exit status for a failure that the user can act on."""
    if isinstance(error, EarmarkError):
        text = str(error)
        return (text if text.startswith("✗") else f"✗ {text}"), error.status
    step = "Free some space" if error.errno in (ENOSPC, EDQUOT) else "Check the path and its rights"
    place = f"{error.filename}: " if error.filename else ""
    return f"✗ {place}{error.strerror or error}. {step}, then try again.", 2


def bullets(lines: Sequence[str], most: int = 50) -> str:
    """An indented list that stays readable however many lines there are."""
    shown = [f"  - {line}" for line in lines[:most]]
    if len(lines) > most:
        shown.append(f"  … and {len(lines) - most:,} more")
    return "\n".join(shown)


def counted(count: int, noun: str) -> str:
    """Such as "1 clip" and "1,200 clips"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the choice closest to `word`, or lists them all."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.5):
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {', '.join(sorted(by_folded.values())[:30])}."
