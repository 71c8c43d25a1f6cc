"""The process that a rule starts."""

import argparse
import json
import logging
import os
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from earmark import factory, parallel
from earmark.errors import EarmarkError, InputError, explain
from earmark.progress import log
from earmark.project import Project
from earmark.settings import Settings
from earmark.stages.glue import messages, warm
from earmark.stages.glue.declaration import Declaration
from earmark.stages.glue.messages import Message
from earmark.stages.job import Job

_FAULT = 3


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """A job's command line. None stands for this process's own."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--stage", type=lambda text: Declaration(**json.loads(text)))
    parser.add_argument("--project", type=Path)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--settings", type=Settings.model_validate_json)
    parser.add_argument("--wildcards", type=json.loads)
    parser.add_argument("--inputs", nargs="*")
    parser.add_argument("--outputs", nargs="*")
    return parser.parse_args(arguments)


class _Warnings(logging.Handler):
    """Adds a job's warnings to what it tells the user."""

    def __init__(self, notices: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._notices = notices

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING and record.getMessage() not in self._notices:
            self._notices.append(record.getMessage())


def _start_log(path: Path, title: str) -> None:
    handlers: list[logging.Handler] = [logging.FileHandler(path, "w", "utf-8", errors="replace")]
    if messages.RELAYED not in os.environ:
        handlers.append(logging.StreamHandler())
        handlers[1].addFilter(lambda record: record.levelno > logging.DEBUG)
    for handler in handlers:
        handler.setFormatter(logging.Formatter(f"[{title}] %(message)s"))
        log.addHandler(handler)
    logging.raiseExceptions = False  # A full disk is reported once, and not for each line.
    log.setLevel(logging.DEBUG)


def _require_home(project: Project) -> None:
    """A run starts by leaving a note there. Without the home, a job would make keys of its own."""
    if not project.state.parent.exists():
        raise InputError(
            f"{socket.gethostname()} does not share {project.home}, which holds the keys, with "
            "the machine that started this run. Move that folder to a file system that every node "
            "mounts at the same path, and set EARMARK_HOME to it."
        )


def _run(args: argparse.Namespace) -> Message:
    name = args.stage.name
    try:
        _start_log(args.log, f"{name} {'/'.join(args.wildcards.values())}".strip())
        log.debug(f"inputs: {', '.join(args.inputs) or 'none'}")
        threads = min(args.threads, parallel.usable_cores())
        factory.expose(args.settings.model.factory)
        _require_home(project := Project.at(args.project))
        job = Job(project, args.settings, args.stage, args.wildcards, threads)
        log.addHandler(_Warnings(job.notices))
        job.execute(args.inputs, args.outputs)
        log.debug(f"signed: {', '.join(args.outputs)}")
        return Message(name, "\n".join(filter(None, job.notices)))
    except (EarmarkError, OSError) as error:
        final = isinstance(error, EarmarkError)
        return Message(name, *explain(error), getattr(error, "check", ""), final=final)
    except KeyboardInterrupt:
        return Message(name, "Interrupted. Run the workflow again to go on from here.", 130)
    except Exception as error:
        log.exception("This is a fault in Earmark, or in the model's code.")
        text = f"✗ Rule {name} met a fault in Earmark, or in the model's code: {error!r}"
        return Message(name, f"{text}\n  {args.log} has the details.", _FAULT)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one stage, as its command line describes it, and exit with its status."""
    os.environ.update(warm.ONE_THREAD)
    args = parse(arguments)
    message = _run(args)._replace(log=str(args.log))
    if message.text:
        log.debug(message.text)
        if not messages.post(args.project, message):
            print(message.text, file=sys.stderr)
    sys.exit(message.status)
