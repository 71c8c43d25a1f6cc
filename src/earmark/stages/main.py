"""The process that a rule starts."""

import argparse
import json
import logging
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

from earmark import factory, files, parallel
from earmark.errors import EarmarkError, explain
from earmark.progress import log
from earmark.project import Project
from earmark.settings import Settings
from earmark.stages.job import Job


def main() -> None:
    # Stages spread their own work over threads, and results must not depend on how many.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    parser = argparse.ArgumentParser()
    parser.add_argument("stage")
    parser.add_argument("--project", type=Project.at)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--settings", type=Settings.model_validate_json)
    parser.add_argument("--wildcards", type=json.loads)
    parser.add_argument("--inputs", nargs="*")
    parser.add_argument("--outputs", nargs="*")
    args = parser.parse_args()
    title = " ".join([args.stage, "/seed-".join(args.wildcards.values())]).strip()
    message = {"stage": args.stage, "status": 0, "check": None, "text": ""}
    try:
        handlers = logging.FileHandler(args.log, "w", "utf-8"), logging.StreamHandler()
        for handler in handlers:
            handler.setFormatter(logging.Formatter(f"[{title}] %(message)s"))
            log.addHandler(handler)
        handlers[1].setLevel(logging.INFO)
        log.setLevel(logging.DEBUG)
        log.debug(f"inputs: {', '.join(args.inputs) or 'none'}")
        threads = min(args.threads, parallel.usable_cores())
        factory.expose(args.settings.model.factory)
        job = Job(args.project, args.settings, args.stage, args.wildcards, threads)
        job.execute(args.inputs, args.outputs)
        message["text"] = "\n".join(job.notices)
        log.debug(f"signed: {', '.join(args.outputs)}\n{message['text']}".strip())
    except (EarmarkError, OSError) as error:
        message["text"], message["status"] = explain(error)
        message["check"] = getattr(error, "check", None)
        log.error(message["text"])
    except KeyboardInterrupt:
        log.error("Interrupted. Run the workflow again to go on from here.")
        sys.exit(130)
    except Exception:
        log.exception("This is a fault in Earmark, or in the model's code.")
        sys.exit(3)
    if message["text"]:
        with suppress(OSError):  # On a full disk, the line above is all that can be said.
            name = f"{args.stage}-{secrets.token_hex(4)}.json"
            files.write(args.project.messages / name, files.readable(message))
    sys.exit(message["status"])
