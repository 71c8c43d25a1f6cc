"""What a table's columns mean, by their names and their values. In doubt, `init` stops and asks."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from earmark.corpus.contents import RowError
from earmark.corpus.names import bare, folded, nfc, some
from earmark.corpus.paths import Record
from earmark.corpus.rows import cell_text
from earmark.corpus.search import Search
from earmark.corpus.split_names import USUAL
from earmark.corpus.table import Table
from earmark.corpus.times import Times
from earmark.errors import InputError, nearest
from earmark.features.recording import Recording

# In order of preference, and as `bare` spells them.
FILES = (
    *("file", "filename", "path", "filepath", "fname", "slicefilename", "audio", "clip"),
    *("files", "filenames", "audiofile", "audiopath", "audiofilepath", "wav", "id", "name"),
)
LABELS = (
    *("label", "class", "category", "classname", "labelname", "primarylabel", "scenelabel"),
    "eventlabel",
)
OTHER_LABELS = (
    *("species", "labels", "target", "classid", "labelid", "type", "tag", "annotation", "event"),
    *("commonname", "speciescode", "scientificname", "calltype", "emotion", "genre", "keyword"),
)
GROUPS = (
    *("group", "groupid", "recordist", "speaker", "speakerid", "clientid", "patient", "patientid"),
    *("subject", "subjectid", "fsid", "srcfile", "recording", "recordingid", "session"),
    *("sessionid", "site", "author", "uploader"),
)
SPLITS = ("split", "subset", "set", "partition", "fold")
STARTS = (
    "start",
    "starttime",
    "onset",
    "onsettime",
    "begin",
    "begintime",
    "tstart",
    "from",
    "tmin",
)
ENDS = ("end", "endtime", "offset", "offsettime", "stop", "stoptime", "tend", "to", "tmax")
DURATIONS = ("duration", "length", "dur")
KNOWN = (*FILES, *LABELS, *OTHER_LABELS, *GROUPS, *SPLITS, *STARTS, *ENDS)

# Columns that describe a clip and say nothing about where it came from.
_DESCRIPTIVE = re.compile(
    r"(.*(duration|length|rate|samples|frames|channels?|format|licen[cs]e|freq(uency)?|hz|score"
    r"|confidence|quality|rating|labels)|sr|bits|size|salience|gender|sex|age|take|notes?"
    r"|comments?|text|sentence|transcript(ion)?|mids|index)$"
)
_FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n"}
_TIMELIKE = re.compile(r"start|onset|begin")
_PROBED_FILES = 20


class UnclearError(InputError):
    """A table names the clips, but only the user can say what one of its columns means."""


def records(table: Table) -> Iterator[Record]:
    """Each row's cells by title. A repeated header is no row."""
    titles = [(at, title) for at, title in enumerate(table.header) if title]
    for _, cells in table.rows:
        if [nfc(cell.strip()) for cell in cells] != table.header:
            yield {title: cell_text(cells[at]) if at < len(cells) else "" for at, title in titles}


class Rows:
    """The rows of `table` and of any like it. `files` holds each row's file."""

    def __init__(
        self, table: str, rows: Sequence[Record], files: Sequence[str], search: Search
    ) -> None:
        self._table, self._files, self._search = table, files, search
        spellings = {folded(title): title for row in reversed(rows) for title in row}
        titles = {title: spellings[folded(title)] for row in rows for title in row}
        self._columns: dict[str, list[str]] = {title: [""] * len(rows) for title in titles.values()}
        for at, row in enumerate(rows):
            for title, value in row.items():
                self._columns[titles[title]][at] = value

    def time_columns(self) -> dict[str, str]:
        """The start, and the end or duration, if the rows are segments of their files."""
        hints, repeated = self._search.hints, len(set(self._files)) < len(self._files)
        starts = self._given("start") or self._named(STARTS) or self._named(["offset"])
        ends = self._given("end") or [title for title in self._named(ENDS) if title not in starts]
        lengths = self._named(DURATIONS)
        if not (starts and (ends or lengths)):
            timelike = [title for title in self._columns if _TIMELIKE.search(bare(title))]
            if (
                timelike
                or hints.start
                or hints.end
                or len(set(self._files)) < 0.75 * len(self._files)
            ):
                self._refuse_unknown_times(timelike, repeated)
            return {}
        found = {"start": starts[0], **({"end": ends[0]} if ends else {"duration": lengths[0]})}
        if hints.start or repeated or not self._already_cut(found):
            return found
        self._note(
            f"Each file is one clip: {starts[0]!r} seems to say where it was cut from. "
            "If it is a time within the file, pass --start and --end."
        )
        return {}

    def meanings(
        self, taken: Collection[str], segments: bool, fields: Collection[str] = ()
    ) -> dict[str, str]:
        """The label column, and any group and split column. `fields` come from tables' paths."""
        free = [t for t, cells in self._columns.items() if t not in taken and any(cells)]
        columns = {}
        splits = [title for title in free if len(self._splits(title)) > 1]
        free = [title for title in free if title not in splits and title not in fields]
        if label := self._label(free, segments):
            columns["label"] = label
        free = [title for title in free if title != label]
        if group := self._group(free, label, segments):
            columns["group"] = group
        if splits:
            columns["split"] = min(splits, key=lambda title: bare(title) not in SPLITS)
        for title in self._named(SPLITS) if not splits else ():
            self._note(f"To split by {title!r}, set dataset.columns.split and split.values.")
        if unused := [title for title in free + splits if title not in columns.values()]:
            self._note(f"Columns that are not used: {some(unused, 12)}.")
        return columns

    def _label(self, free: Sequence[str], segments: bool) -> str | None:
        """None if the user's pattern gives the labels."""
        known = [title for title in self._named(LABELS) if title in free]
        known = known or [title for title in self._named(OTHER_LABELS) if title in free]
        reserved = self._named((*GROUPS, *SPLITS, *STARTS, *ENDS))
        others = [t for t in free if t not in reserved and not _DESCRIPTIVE.match(bare(t))]
        known = self._given("label") or known
        if not known and not segments and "{label" in (self._search.hints.pattern or ""):
            return None
        labels = known or others
        # Several columns are one choice if they sort the clips alike, as a name and its number do.
        together = set(zip(*(self._columns[label] for label in labels), strict=True))
        if not labels or any(len(set(self._columns[t])) != len(together) for t in labels):
            among = f", among {some(labels or free, 12)}" if labels or free else ""
            raise UnclearError(
                f"{self._table}: cannot tell which column holds the label{among}. "
                "Pass --label with its name, or --ignore the table if it holds no labels."
            )
        label = min(labels, key=lambda label: self._columns[label][0].lstrip("-").isdigit())
        tops = [name.rpartition("/")[0] for name in self._files]
        if not known and not segments and not decides(self._columns[label], tops):
            raise UnclearError(
                f"{self._table}: cannot tell whether {label!r} or the folders give the classes. "
                f"Pass --label {label!r}, or --pattern '{{label}}/{{name}}' for the folders."
            )
        self._note(f"The classes come from the column {label!r}.")
        return label

    def _group(self, free: Sequence[str], label: str | None, segments: bool) -> str | None:
        hints = self._search.hints
        if hints.group == "none" or (not hints.group and "{group" in (hints.pattern or "")):
            return None
        if given := self._given("group"):
            return given[0]
        known = [t for t in self._named(GROUPS) if t in free and len(set(self._columns[t])) > 1]
        if segments:  # A recording is a group already, so only a wider one adds anything.
            known = [title for title in known if self._shared(title)]
        ties = [title for title in free if self._may_tie(title, label, segments)]
        if known:
            group = min(known, key=lambda title: not self._shared(title))
            self._note(f"Clips with the same {group!r} stay in one split (dataset.columns.group).")
            if wider := [t for t in ties if not decides(self._columns[t], self._columns[group])]:
                self._note(f"{some(wider)} may tie clips together too. To use one, pass --group.")
            return group
        if ties:
            values = sorted(set(self._columns[ties[0]]) - {""})
            raise UnclearError(
                f"{self._table}: {some(ties)} may tie clips together, as a speaker or a site does "
                f"({ties[0]!r} has {some(values, 3)}). Related clips on both sides of a split "
                f"flatter every figure. Pass --group {ties[0]!r} to keep them together, or "
                "--group none if no column does that."
            )
        return None

    def _shared(self, title: str) -> float:
        """The share of the rows whose value in this column is also that of another file."""
        cells = self._columns[title]
        files = Counter(value for value, _ in set(zip(cells, self._files, strict=True)) if value)
        return sum(files[value] > 1 for value in cells) / len(cells)

    def _may_tie(self, title: str, label: str | None, segments: bool) -> bool:
        cells = self._columns[title]
        values = {value.casefold() for value in cells} - {""}
        if _DESCRIPTIVE.match(bare(title)) or bare(title) in (*SPLITS, *STARTS, *ENDS):
            return False
        if len(values) < 2 or values <= _FLAGS or self._shared(title) < 0.1:
            return False
        if segments and not decides(self._files, cells):
            return False
        return not (label and decides(self._columns[label], cells))

    def _already_cut(self, columns: dict[str, str]) -> bool:
        """Whether the files are as long as their rows say, as UrbanSound8K's are."""
        starts, lasts = (self._columns[title] for title in columns.values())
        clock, votes = Times([*starts, *lasts]), []
        for at in range(0, len(starts), len(starts) // _PROBED_FILES + 1):
            with suppress(InputError, RowError):
                name = self._files[at]
                held = Recording(self._search.contents.path(name), name).header().seconds
                length = clock.seconds(lasts[at])
                length -= clock.seconds(starts[at]) if "end" in columns else 0
                votes.append(abs(held - length) <= max(0.06, 0.02 * length))
        return sum(votes) >= 0.8 * len(votes)

    def _refuse_unknown_times(self, timelike: Sequence[str], repeated: bool) -> None:
        hints = self._search.hints
        if not (repeated or hints.start or hints.end):
            self._note(
                f"Each file is one clip. If {timelike[0]!r} cuts it, pass --start and --end."
            )
            return
        raise UnclearError(
            f"{self._table} seems to list segments, but it is not clear which columns hold "
            f"their times: {some(list(self._columns), 12)}. Pass --start and --end with two "
            "columns of seconds, or give each file one row."
        )

    def _splits(self, title: str) -> set[str]:
        """The splits that a column names, or none if any of its values is not one."""
        found = {USUAL.of_value(value) for value in set(self._columns[title])}
        return set() if "" in found else found

    def _named(self, names: Sequence[str]) -> list[str]:
        titles = {bare(title): title for title in self._columns}
        return [titles[name] for name in names if name in titles]

    def _given(self, role: str) -> list[str]:
        """The column that the option --`role` names, if it was passed."""
        name = getattr(self._search.hints, role)
        found = [title for title in self._columns if name and folded(title) == folded(name)]
        if name and not found:
            raise UnclearError(
                f"{self._table} has no column {name!r}, which --{role} names. "
                + nearest(name, self._columns)
            )
        return found

    def _note(self, text: str) -> None:
        self._search.notes.append(text)


def decides(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether rows that agree in `one` always agree in `other`."""
    return len(set(zip(one, other, strict=True))) == len(set(one))
