"""A process that imports once and then forks for each job, since most jobs are mostly imports.

Each job is still a process of its own. Snakemake starts `handover.py` in its place, and the two
end together. The socket between them lies in a folder that only this user can enter.
"""

import atexit
import gc
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir, suppress
from multiprocessing import get_context
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from earmark.stages.glue import handover

Work = Callable[[], None]


def start(command: Sequence[str], environment: Mapping[str, str] | None = None) -> list[str]:
    """Start a `command` that calls `serve`, and return the command that hands work over to it.

    The server ends when this process does. If it cannot listen, the list is empty.
    """
    pipe = subprocess.PIPE
    server = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
    atexit.register(server.communicate)
    assert server.stdout
    folder = os.fsdecode(server.stdout.readline().removesuffix(b"\n"))
    return [sys.executable, "-IS", handover.__file__, folder] if folder else []


def serve(prepare: Callable[[list[str], Path], Work]) -> None:
    """Serve until standard input closes, and then end any job that is left.

    `prepare` gets a request's arguments and a private folder. It runs in the server, so what it
    imports is there for every later job, and it must start no thread. What it returns runs in a
    fork.
    """
    for number in signal.SIGINT, signal.SIGTERM:  # Jobs answer these. The server waits for them.
        signal.signal(number, signal.SIG_IGN)
    listener, folder = socket.socket(socket.AF_UNIX), ""
    try:
        with suppress(OSError):  # A full disk, or one that can hold no socket.
            with chdir(folder := tempfile.mkdtemp(prefix="earmark-")):
                listener.bind(handover.SOCKET)
            listener.listen(socket.SOMAXCONN)
            os.write(1, os.fsencode(f"{folder}\n"))
        if listener.getsockname():
            _answer(listener, lambda arguments: prepare(arguments, Path(folder)))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # Unloading PyTorch would hold up the end of the run.


def _answer(listener: socket.socket, prepare: Callable[[list[str]], Work]) -> None:
    jobs: dict[socket.socket, BaseProcess] = {}
    ended, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while 0 not in (ready := wait([0, listener, ended, *jobs])):
        if ended in ready:
            ended.recv(4096)
        for connection, job in list(jobs.items()):
            if connection in ready:  # Its stand-in was killed.
                job.kill()
                job.join()
            if (status := job.exitcode) is not None:
                with suppress(OSError), connection:
                    connection.sendall(bytes([status if status >= 0 else 128 - status]))
                jobs.pop(connection).close()
        if listener in ready:
            connection, _ = listener.accept()
            with suppress(ConnectionError, ValueError):  # The stand-in was killed as it spoke.
                jobs[connection] = _fork(connection, prepare)
                connection.sendall(b"+")
    for job in jobs.values():  # The run was killed, so the next one may take over their files.
        job.kill()


def _fork(connection: socket.socket, prepare: Callable[[list[str]], Work]) -> BaseProcess:
    arguments, folder, variables, streams = handover.receive(connection)
    work = prepare(arguments)

    def run() -> None:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        tempfile.tempdir = None  # The job may have a TMPDIR of its own.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.set_wakeup_fd(-1)
        try:
            work()
        finally:
            atexit._run_exitfuncs()  # A model's own code may count on them.

    gc.freeze()  # Or a job's first full collection would copy all of the server's memory.
    job = get_context("fork").Process(target=run)
    job.start()
    for stream in streams:
        os.close(stream)
    return job
