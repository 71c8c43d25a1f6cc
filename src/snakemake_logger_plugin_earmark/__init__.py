"""`snakemake --logger earmark`: Snakemake's events, turned into what Earmark's console shows.

Snakemake finds a logger by this package's name, and so imports it at every start.
"""

import logging
import os
import sys
from dataclasses import dataclass, field
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase

from earmark.stages.glue import messages
from earmark.stages.glue.console import FULL_LOG, Console

_TARGETS = (
    "Targets are files, such as results/table2.tsv, results/report.html and "
    "results/clean/seed-0/model.safetensors."
)


@dataclass
class LogHandlerSettings(LogHandlerSettingsBase):
    full: bool = field(default=False, metadata={"help": "Show all of Snakemake's own output."})


class LogHandler(LogHandlerBase):
    """Snakemake's plain lines are held back, and shown only if no job runs, as for `--lint`."""

    writes_to_stream, writes_to_file, needs_rulegraph = True, False, False
    has_filter, has_formatter = True, False

    def __post_init__(self) -> None:
        common: Any = self.common_settings
        wanted = getattr(self.settings, "full", False)
        self._full = wanted or common.dryrun or common.verbose or common.printshellcmds
        self._stream = sys.stdout if common.stdout else sys.stderr
        self._progress = not self._full and not common.quiet
        self._held: list[str] = []
        self._failures: list[str] = []
        self._console: Console | None = None
        os.environ.setdefault(messages.RUN, messages.new_run())
        os.environ[messages.RELAYED] = "1"

    def emit(self, record: logging.LogRecord) -> None:
        event, facts = getattr(record, "event", None), vars(record)
        if event == LogEvent.RUN_INFO and not self._console and not self.common_settings.dryrun:
            planned = {rule: n for rule, n in facts["stats"].items() if rule != "total"}
            self._console = Console(planned, self._progress)
        text = self.format(record)
        if self._console:
            self._follow(self._console, event, facts)
            self._console.record(text)
        if event == LogEvent.DEBUG_DAG or text in ("", "None"):
            return
        if self._full:
            if event != LogEvent.SHELLCMD or self.common_settings.printshellcmds:
                print(text, file=self._stream, flush=True)
        elif event == LogEvent.JOB_ERROR:
            where = " and ".join([*facts["log"], str(FULL_LOG)])
            self._failures.append(f"✗ Rule {facts['rule_name']} did not finish. See {where}.")
        elif facts.get("exception") == "MissingRuleException":
            self._failures.append(f"{text}\n{_TARGETS}")
        elif record.levelno >= logging.ERROR and "CalledProcessError" not in text:
            self._failures.append(text)
        elif record.levelno == logging.WARNING and self._console:
            self._console.say(text)
        elif event is None:
            self._held.append(text)

    @staticmethod
    def _follow(console: Console, event: LogEvent | None, facts: dict[str, Any]) -> None:
        if event == LogEvent.JOB_INFO:
            console.pace.started(facts["jobid"], facts["rule_name"], "".join(facts["log"][:1]))
        elif event == LogEvent.JOB_FINISHED:
            console.pace.finished(facts["job_id"])
            console.relay()
        elif event == LogEvent.PROGRESS:
            console.pace.done, console.pace.total = facts["done"], facts["total"]

    def close(self) -> None:
        """Logging calls this again at exit, when there is nothing more to say."""
        console, self._console = self._console, None
        if console:
            console.finish(self._failures[:1])
        else:
            for text in self._failures or self._held:
                print(text, file=self._stream)
        self._held, self._failures = [], []
        super().close()
