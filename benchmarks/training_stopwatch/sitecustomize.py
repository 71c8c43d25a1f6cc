"""On PYTHONPATH, this makes each training of a network add its wall time to a file."""

import os
import sys
import time


def watch():
    from earmark.experiments import training

    train = training._train_network

    def timed(*arguments):
        import earmark.model.training  # noqa: F401  Loading torch is no part of a training.

        start = time.perf_counter()
        checkpoint = train(*arguments)
        with open(os.environ["EARMARK_STOPWATCH"], "a") as file:  # noqa: PTH123
            print(time.perf_counter() - start, file=file)
        return checkpoint

    training._train_network = timed


if any("earmark.stages.glue" in argument for argument in sys.orig_argv):  # Forks inherit it.
    watch()
