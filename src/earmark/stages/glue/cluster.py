"""What Snakemake and its SLURM executor get wrong about jobs that end badly, put right.

Neither has an option or a hook for this, so each function replaces one of theirs.
tests/test_slurm.py runs them all. Run it before raising either's pin.
"""

import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any

States = dict[str, str]
"""SLURM's word for each job's state, by the job's id."""

_MAY_RUN_AGAIN = None, "PREEMPTED", "NODE_FAIL"  # Whether SLURM requeues these depends on the site.


def _settled(job: str, queue: States | None) -> str:
    """The state of a job that may run again, by the queue, which is None if it did not answer."""
    if queue is None:
        return "PENDING"
    state = queue.get(job, "FAILED")  # SLURM has forgotten it. A retry finds any finished work.
    return "CANCELLED" if state == "PREEMPTED" else state


def notice_every_end() -> None:
    """The executor waits for ever on "PREEMPTED", on "CANCELLED by 1000" and on a vanished job."""
    import snakemake_executor_plugin_slurm as executor  # type: ignore[import-untyped]

    ask, seen = executor.query_job_status, set[str]()

    async def states_of_jobs(command: str, logger: Any) -> tuple[States | None, float | None]:
        listed, seconds = await ask(command, logger)
        if listed is None:
            return None, None
        states = {job: state.partition(" ")[0] for job, state in listed.items()}
        seen.update(states)
        doubtful = [job for job in seen if states.get(job) in _MAY_RUN_AGAIN]
        queue = states
        if doubtful and command.startswith("sacct"):  # Accounting hears late of a requeued job.
            queue, _ = await ask(executor.query_job_status_squeue(command.split()[-1]), logger)
        return states | {job: _settled(job, queue) for job in doubtful}, seconds

    executor.query_job_status = states_of_jobs


def stop_at_refusals(is_refused: Callable[[str], bool], cancel_others: bool) -> None:
    """Never retry a job that Earmark refused. `is_refused` is asked about a failed job's log."""
    from snakemake.scheduling.job_scheduler import JobScheduler

    handle = JobScheduler._handle_error

    def handle_error(scheduler: Any, job: Any, **options: Any) -> None:
        if any(map(is_refused, job.log)):
            job._attempt = job.restart_times + 1
            run = getattr(scheduler._executor, "run_uuid", None)  # the name of its jobs in SLURM
            if run and cancel_others and not scheduler.keepgoing:
                with suppress(subprocess.TimeoutExpired):
                    subprocess.run(["scancel", f"--name={run}"], timeout=60)
        handle(scheduler, job, **options)

    JobScheduler._handle_error = handle_error
