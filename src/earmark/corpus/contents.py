"""The files in a dataset's folder, and how a path that someone wrote leads to one of them."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path

from earmark.corpus import walk
from earmark.corpus.names import nfc, stem
from earmark.errors import InputError

WEB_ADDRESS = re.compile(r"(https?|s?ftp|s3|gs|hf)://|www\.[\w.-]+/", re.IGNORECASE)
_LABEL_FILE_ENDING = re.compile(r"[ _-](labels?|annotations?|events|selections)$", re.IGNORECASE)


class RowError(Exception):
    """What is wrong with one row, and the next step."""


class IgnoredError(RowError):
    """A row names a file that dataset.ignore passes over, and so is passed over with it."""


class Contents:
    """`on_disk` maps each file's id to its spelling, and `samples` those with one of `suffixes`.

    Files that match a glob in `ignore` are only named in `ignored`.
    """

    def __init__(
        self,
        folder: Path,
        suffixes: tuple[str, ...],
        skip: Collection[Path] = (),
        ignore: Sequence[str] = (),
    ) -> None:
        self.folder = folder
        self.on_disk, self.faults = _inventory(folder, skip)
        globs = [nfc(glob).replace("\\", "/").removeprefix("./").rstrip("/") for glob in ignore]
        self.ignored = {n for glob in globs for n in self.on_disk if _is_under(n, glob)}
        for name in self.ignored:
            del self.on_disk[name]
        self.samples = {n: f for n, f in self.on_disk.items() if n.lower().endswith(suffixes)}
        self._roots = [
            nfc(posixpath.normpath(root.as_posix())).rstrip("/") + "/"
            for root in (folder.absolute(), folder.resolve())
        ]

    def path(self, name: str) -> Path:
        """Where the file with this id is."""
        return self.folder / self.on_disk.get(name, name)

    def head(self, name: str) -> str:
        """The start of a file, good enough to tell what sort it is in any encoding."""
        try:
            with self.path(name).open("rb") as file:
                start = file.read(2**14)
        except OSError:
            return ""
        return start.replace(b"\0", b"").decode(errors="ignore").removeprefix("\ufeff")

    def normal(self, written: str) -> str:
        """The path in POSIX form, and relative to the dataset folder if it lies inside it."""
        path = posixpath.normpath(written.replace("\\", "/"))
        return next((path.removeprefix(top) for top in self._roots if path.startswith(top)), path)

    def matches(self, written: str) -> list[str]:
        """The files that a path can mean. `**/` first is any folder, and `.*` last any format."""
        if written in self.on_disk:
            return [written]
        path = self.normal(written)
        if path in self.on_disk:
            return [path]
        tail, any_format = path.removeprefix("**/").removesuffix(".*"), path.endswith(".*")
        if not path.startswith("**/"):
            return self._by_stem.get(tail, []) if any_format else []
        return [
            name
            for name in self.by_name.get(tail.rpartition("/")[2], ())
            if f"/{stem(name) if any_format else name}".endswith(f"/{tail}")
        ]

    def beside(self, other: str, written: str) -> list[str]:
        """The samples at a path, with or without its extension, from the folder of `other`."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(other), written))
        return [path] if path in self.samples else self._by_stem.get(path, [])

    def find(self, written: str) -> str:
        """The id of the one file that `written` means. Raises RowError with the likely cause."""
        if found := self.matches(written):
            return _only(written, found)
        path = self.normal(written)
        if path in self.ignored:
            raise IgnoredError(f"{written!r} is under dataset.ignore.")
        if address := WEB_ADDRESS.search(written):
            raise RowError(
                f"{written[address.start() :]!r} is a web address, and Earmark downloads no clips. "
                "Download the file into the dataset folder, and write its path."
            )
        if re.match(r"/|\.\.(/|$)|[A-Za-z]:/", path):
            raise RowError(
                f"{written!r} is outside the dataset folder. Write it relative to dataset.path."
            )
        if path != "." and any(map(walk.is_litter, path.split("/"))):
            raise RowError(
                f"{written!r} is a hidden or system file, and those are not read. "
                "Rename it or remove the row."
            )
        if near := self._alike.get(path.casefold()):
            raise RowError(
                f"{written!r} is missing, but {near!r} exists. "
                "Correct the row, or make dataset.columns.file a template that gives this path."
            )
        raise RowError(f"{written!r} is missing. Restore the file, or correct or remove the row.")

    def closest(self, written: str, other: str) -> str:
        """The sample that the file `other` calls `written`, perhaps on another machine.

        The extension may be missing. Among namesakes, the one whose folders end most like the
        path's wins, and then the one whose folders are most like those of `other`.
        """
        *folders, base = (path := self.normal(written)).split("/")
        if found := (folders and self.beside("", path)) or self.beside(other, path):
            return _only(written, found)
        if WEB_ADDRESS.match(written) or base not in self.by_name:
            return self.find(written)
        own = other.split("/")[:-1]
        scores = {}
        for name in self.by_name[base]:
            theirs = name.split("/")[:-1]
            shared = _common(folders[::-1], theirs[::-1])
            scores[name] = shared, _common(own, theirs) + len({*own} & {*theirs})
        best = max(scores.values())
        return _only(written, [name for name in scores if scores[name] == best])

    def namesake(self, label_file: str) -> str | None:
        """The name of the recording that a file is called after: `a` for `a.Table.1.txt`."""
        base = label_file.rpartition("/")[2]
        while base != stem(base):
            base = stem(base)
            for name in (base, _LABEL_FILE_ENDING.sub("", base)):
                if name in self.by_name:
                    return name
        return None

    def recording_of(self, label_file: str) -> str:
        """The id of the recording that a label file is called after. Raises RowError if none."""
        if name := self.namesake(label_file):
            return self.closest(name, label_file)
        raise RowError(
            "no recording has this name. Name the file after its recording, or list it under "
            "dataset.ignore."
        )

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        """The samples by their file's name, with and without its extension."""
        index = defaultdict(list)
        for name in self.samples:
            base = name.rpartition("/")[2]
            index[base].append(name)
            index[stem(base)].append(name)
        return dict(index)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.samples:
            index[stem(name)].append(name)
        return dict(index)

    @cached_property
    def _alike(self) -> dict[str, str]:
        """Files by the usual slips: the wrong case, no extension, or no folder."""
        alike = {}
        for name in (*self.on_disk, *self.samples):
            for path in (name.casefold().rpartition("/")[2], name.casefold()):
                alike[path] = alike[stem(path)] = name
        return alike


def _is_under(name: str, glob: str) -> bool:
    return name == glob or name.startswith(f"{glob}/") or fnmatchcase(name, glob)


def _common(one: Sequence[str], other: Sequence[str]) -> int:
    """How many folders two paths share before they part."""
    return len(list(takewhile(bool, map(eq, one, other))))


def _only(written: str, found: Sequence[str]) -> str:
    if len(found) > 1:
        raise RowError(
            f"{written!r} could be {found[0]!r} or {found[1]!r}. Give the whole path, or list "
            "one of them under dataset.ignore."
        )
    return found[0]


def _inventory(folder: Path, skip: Collection[Path]) -> tuple[dict[str, str], list[str]]:
    """Each file's id with its spelling on disk, and the faults met on the way."""
    faults = []

    def unreadable(name: str, error: OSError) -> None:
        if not name:
            raise InputError(f"{folder}: {error.strerror}. Set dataset.path to the clips' folder.")
        faults.append(
            f"{name!r} cannot be read ({error.strerror}). "
            "Repair the link or the permissions, or remove it."
        )

    on_disk: dict[str, str] = {}
    for file, _ in walk.files(folder, skip, unreadable):
        # Names are UTF-8 whatever the locale, so that a cluster node finds the same ids.
        name = file if file.isascii() else nfc(os.fsencode(file).decode(errors="surrogateescape"))
        other = on_disk.setdefault(name, file)
        if other != file:
            raise InputError(
                f"{folder}: {other!a} and {file!a} are one name, with an accent stored in two "
                "ways. Rename or remove one."
            )
    return on_disk, faults
