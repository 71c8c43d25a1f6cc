"""On PYTHONPATH, this makes each job add its CPU time in hashes and signatures to a file."""

import atexit
import os
import sys
import time


def watch():
    from earmark import files
    from earmark.trust import manifest
    from earmark.trust.envelope import Envelope

    spent = []

    def timed(function):
        def call(*arguments):
            start = time.thread_time()
            try:
                return function(*arguments)
            finally:
                spent.append(time.thread_time() - start)

        return call

    files.sha256, files.sha256_file = timed(files.sha256), timed(files.sha256_file)
    manifest.root, Envelope.open = timed(manifest.root), timed(Envelope.open)
    Envelope.seal = staticmethod(timed(Envelope.seal))

    def report():
        with open(os.environ["EARMARK_STOPWATCH"], "a") as file:  # noqa: PTH123
            print(sum(spent), file=file)

    atexit.register(report)


if any("earmark.stages.glue" in argument for argument in sys.orig_argv):  # Forks inherit it.
    watch()
