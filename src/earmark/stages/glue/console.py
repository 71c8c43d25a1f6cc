"""A run as a person follows it: the approval, progress, alerts, results, and any refusal last."""

import os
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from earmark.stages.glue import messages
from earmark.stages.glue.messages import Message
from earmark.stages.glue.pace import Pace

FULL_LOG = Path("logs/snakemake.log")
# Lines of one message. Its job's log has all of it.
_RESULT_LINES, _NOTE_LINES, _REFUSAL_LINES, _NOTE_LINES_BESIDE_REFUSAL = 40, 20, 15, 6
_NOTES_FROM = "commit"  # They wait for the gate, so that a refusal still fits on one screen.
_FIRST_PAUSE = 20.0  # seconds between plain lines of progress, which grow rarer as a run goes on


def _shortened(message: Message, most: int) -> str:
    lines = message.text.splitlines()
    if len(lines) > most:
        lines[most - 2 : -1] = [f"  … and {len(lines) - most + 1:,} more lines, in {message.log}"]
    return "\n".join(lines)


class Console:
    """Starts with a run's first job. `planned` counts the jobs of each rule."""

    def __init__(self, planned: Mapping[str, int], show_progress: bool) -> None:
        self.pace = Pace(planned)
        self._root, self._run = Path.cwd(), os.environ[messages.RUN]
        self._told: set[str] = set()  # the names and the texts of messages
        self._lock, self._over = threading.RLock(), threading.Event()
        self._bar: Any = None
        self._next_line = _FIRST_PAUSE
        with suppress(OSError):
            FULL_LOG.parent.mkdir(exist_ok=True)
            FULL_LOG.write_text("")
        if show_progress and sys.stderr.isatty():
            from tqdm import tqdm

            form = "{percentage:3.0f}%|{bar:20}| {desc}"
            self._bar = tqdm(total=1, bar_format=form, leave=False, dynamic_ncols=True)
        if show_progress:
            threading.Thread(target=self._keep_showing, daemon=True).start()

    def record(self, text: str) -> None:
        """Keep one of Snakemake's own lines in the full log."""
        with suppress(OSError), (self._root / FULL_LOG).open("a", errors="replace") as log:
            print(text, file=log)

    def say(self, text: str, result: bool = False) -> None:
        """Print above the bar. Results go to standard output."""
        with self._lock:
            if self._bar:
                self._bar.clear()
            print(text, file=sys.stdout if result else sys.stderr, flush=True)

    def relay(self, note_lines: int | None = None) -> None:
        """Show what finished jobs have said since the last call. `note_lines` ends any waiting."""
        said = messages.read(self._root, self._run)
        new = {
            name: each for name, each in said.items() if not each.status and name not in self._told
        }
        if note_lines or any(each.stage != _NOTES_FROM for each in new.values()):
            self._told.update(new)
            for each in new.values():
                if each.text in self._told:  # Every training may have the same warning.
                    continue
                self._told.add(each.text)
                most = (note_lines or _NOTE_LINES) if each.stage == _NOTES_FROM else _RESULT_LINES
                self.say(f"\n{_shortened(each, most)}", result=True)

    def finish(self, failures: list[str]) -> None:
        """End with why the run failed: in the jobs' words, or else in Snakemake's `failures`."""
        with self._lock:
            self._over.set()
            if self._bar:
                self._bar.close()
                self._bar = None
        said = messages.read(self._root, self._run).values()
        refusals = {each.text: _shortened(each, _REFUSAL_LINES) for each in said if each.status}
        self.relay(_NOTE_LINES_BESIDE_REFUSAL if refusals else _NOTE_LINES)
        if self.pace.done < self.pace.total:
            first, *others = refusals.values() or dict.fromkeys(failures) or [_STOPPED]
            if others:
                self.say(f"\n{len(others) + 1} jobs failed. {FULL_LOG} lists them. The first:")
            self.say(f"\n{first}")

    def _keep_showing(self) -> None:
        while not self._over.wait(0.5):
            with self._lock:
                if self._bar:
                    self._bar.n = self.pace.done / max(self.pace.total, 1)
                    self._bar.set_description_str(self.pace.summary() + self._doing())
                elif self.pace.elapsed >= self._next_line and not self._over.is_set():
                    self._next_line += max(_FIRST_PAUSE, self._next_line / 2)
                    self.say(self.pace.summary() + self._doing())

    def _doing(self) -> str:
        """The longest-running job, with the last progress that it logged."""
        for job in list(self.pace.running.values())[:1]:
            with suppress(OSError, StopIteration):
                lines = (self._root / job.log).read_text(errors="replace").splitlines()
                return ": " + next(line for line in lines[::-1] if " of " in line)[:80]
            return f": {job.rule}"
        return ""


_STOPPED = "The run stopped before it was done. Run it again to go on from here."
