"""`python -IS handover.py FOLDER ARGUMENT…` stands in for a process that a fork server runs.

It hands over its arguments, folder, environment and streams, and exits as that process does. It
starts for every job, so it imports as little as it can.
"""

import os
import signal
import socket
import sys

SOCKET = "socket"
_LOST = 125  # the exit status if the server has gone


def _send(connection: socket.socket, arguments: list[str], folder: str) -> None:
    variables = [f"{name}={value}" for name, value in os.environ.items()]
    request = os.fsencode("\0".join([folder, str(len(arguments)), *arguments, *variables]))
    socket.send_fds(connection, [len(request).to_bytes(8)], [0, 1, 2])
    connection.sendall(request)


def receive(connection: socket.socket) -> tuple[list[str], str, dict[str, str], list[int]]:
    """The arguments, folder, environment and streams that were handed over."""
    size, streams, _, _ = socket.recv_fds(connection, 8, 3)
    with connection.makefile("rb") as incoming:
        folder, count, *rest = os.fsdecode(incoming.read(int.from_bytes(size))).split("\0")
    variables = dict(each.split("=", 1) for each in rest[int(count) :])
    return rest[: int(count)], folder, variables, streams


def _stand_in(server: str, *arguments: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    folder = os.getcwd()  # noqa: PTH109 - importing pathlib would double this program's time
    os.chdir(server)  # A socket's whole path may be too long to name.
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(SOCKET)
        _send(connection, list(arguments), folder)
        connection.recv(1)  # The process has started, and from here on answers Ctrl-C itself.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        status = connection.recv(1)
    return status[0] if status else _LOST


if __name__ == "__main__":
    os._exit(_stand_in(*sys.argv[1:]))
