"""Snakemake's log records, sorted into what the console shows and what only the full log gets."""

import logging
import os
import sys
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from earmark.stages.glue import messages
from earmark.stages.glue.console import FULL_LOG, Console

_TARGETS = (
    "Targets are files, such as results/table2.tsv, results/report.html and "
    "results/clean/seed-0/model.safetensors."
)


class Events:
    """Snakemake's plain lines are held back, and shown only if no job runs, as for `--lint`.

    `options` are Snakemake's output settings. With `full`, every line is shown as it comes.
    """

    def __init__(self, options: Any, full: bool) -> None:
        self._options, self._stream = options, sys.stdout if options.stdout else sys.stderr
        self._full = full or options.dryrun or options.verbose or options.printshellcmds
        self._held: list[str] = []
        self._failures: list[str] = []
        self._console: Console | None = None
        os.environ.setdefault(messages.RUN, messages.new_run())
        os.environ[messages.RELAYED] = "1"

    def handle(self, record: logging.LogRecord, text: str) -> None:
        """`text` is the record as Snakemake would print it."""
        event, facts = getattr(record, "event", None), vars(record)
        if event == LogEvent.RUN_INFO and not self._console and not self._options.dryrun:
            planned = {rule: n for rule, n in facts["stats"].items() if rule != "total"}
            self._console = Console(planned, not self._full and not self._options.quiet)
        if self._console:
            _follow(self._console, event, facts)
            self._console.record(text)
        if event == LogEvent.DEBUG_DAG or text in ("", "None"):
            return
        if self._full:
            if event != LogEvent.SHELLCMD or self._options.printshellcmds:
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

    def close(self) -> None:
        """Say the last words. Logging calls this again at exit, when there are none left."""
        console, self._console = self._console, None
        if console:
            console.finish(self._failures[:1])
        else:
            for text in self._failures or self._held:
                print(text, file=self._stream)
        self._held, self._failures = [], []


def _follow(console: Console, event: LogEvent | None, facts: dict[str, Any]) -> None:
    if event == LogEvent.JOB_INFO:
        console.pace.started(facts["jobid"], facts["rule_name"], "".join(facts["log"][:1]))
    elif event == LogEvent.JOB_FINISHED:
        console.pace.finished(facts["job_id"])
        console.relay()
    elif event == LogEvent.PROGRESS:
        console.pace.done, console.pace.total = facts["done"], facts["total"]
