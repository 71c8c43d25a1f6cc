"""Bring one file from a web address, going on from where a broken transfer stopped."""

import time
from pathlib import Path

import requests

from earmark.progress import Progress, log

PAUSES = 1, 2, 4, 8, 16
"""Seconds before each further attempt. An attempt that gets further starts the series again."""
_PASSING = 408, 429, 500, 502, 503, 504
_BROKEN = requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError


class TransferError(Exception):
    """What the host did in place of sending the file, as the rest of a sentence about it."""


class _PassingError(TransferError):
    """The same request may well succeed later."""


def fetch(url: str, partial: Path) -> bool:
    """Complete the file `partial`, and say whether the host called it a web page."""
    furthest, pauses = _size(partial), iter(PAUSES)
    while True:
        try:
            return _attempt(url, partial)
        except _PassingError as error:
            if _size(partial) > furthest:
                furthest, pauses = _size(partial), iter(PAUSES)
            if (pause := next(pauses, None)) is None:
                kept = f" The {_size(partial):,} bytes so far are kept." if _size(partial) else ""
                raise TransferError(
                    f"{error}, and {len(PAUSES)} more attempts got no further.{kept} "
                    "Check the network and run again"
                ) from error
            log.info(f"{url} {error}. Trying again in {pause} s.")
            time.sleep(pause)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _attempt(url: str, partial: Path) -> bool:
    headers = {"Accept-Encoding": "identity"}  # A range counts the bytes as they are sent.
    if _size(partial):
        headers["Range"] = f"bytes={_size(partial)}-"
    try:
        with requests.get(url, headers=headers, stream=True, timeout=60) as answer:
            if answer.status_code == 416 and _size(partial):  # There is no more of it.
                return False
            _require_file(answer)
            _save(answer, partial)
            return _is_page(answer)
    except _BROKEN as error:
        state = "broke off" if _size(partial) else "could not be reached"
        raise _PassingError(f"{state} ({type(error).__name__})") from error
    except requests.RequestException as error:
        raise TransferError(f"could not be fetched ({error}). Check dataset.url") from error


def _is_page(answer: requests.Response) -> bool:
    return str(answer.headers.get("Content-Type", "")).startswith("text/html")


def _require_file(answer: requests.Response) -> None:
    status = answer.status_code
    said = f"answered {status} {answer.reason}"
    if status in _PASSING:
        raise _PassingError(said)
    if status == 202 or (status == 403 and _is_page(answer)):
        raise TransferError(
            f"{said} and sent no file, as hosts do that let only a browser through. Try later"
        )
    if status not in (200, 206):
        raise TransferError(f"{said}. Check dataset.url")


def _save(answer: requests.Response, partial: Path) -> None:
    # A host that knows no ranges sends the whole file again.
    with partial.open("ab" if answer.status_code == 206 else "wb") as file:
        total = file.tell() + int(answer.headers.get("Content-Length", 0))
        progress = Progress("megabytes downloaded:", total // 10**6)
        for block in answer.iter_content(2**16):
            file.write(block)
            progress.reach(file.tell() // 10**6)
