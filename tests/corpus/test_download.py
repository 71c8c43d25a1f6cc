import hashlib
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from earmark.corpus import download as module
from earmark.corpus.download import download
from earmark.errors import InputError

FILES = {"Final_Veh/Lyg 1/a.wav": b"first" * 300_000, "Final_Veh/b.wav": b"second"}


def rar(files, file_mode=0o100644):
    """A RAR 4 archive of stored, uncompressed files. An empty one stands for a folder."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    archive = b"Rar!\x1a\x07\x00" + block(0x73, 0, bytes(6))
    for name, data in files.items():
        mode = file_mode if data else 0o40755
        fields = (len(data), len(data), 3, zlib.crc32(data), 0x210000, 20, 0x30, len(name), mode)
        archive += (
            block(
                0x74, 0x8000 if data else 0x80E0, struct.pack("<IIBIIBBHI", *fields) + name.encode()
            )
            + data
        )
    return archive + block(0x7B, 0x4000, b"")


@pytest.fixture
def serve(monkeypatch):
    """Publish bytes on a loopback server, and return their address and checksum."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.pop(self.path, b"")  # Each is served once, so a second fetch fails.
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:

        def serve(body):
            pages["/files/1"] = body
            url = f"http://127.0.0.1:{server.server_port}/files/1"
            return url, hashlib.sha256(body).hexdigest()

        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield serve
        server.shutdown()


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_an_archive_is_fetched_once_and_unpacked(serve, tmp_path):
    source = serve(rar({"Final_Veh": b""} | FILES))
    for _ in range(2):
        download(*source, tmp_path / "data")
        assert contents(tmp_path / "data") == FILES
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_wrong_checksum_leaves_nothing(serve, tmp_path):
    with pytest.raises(InputError, match=r"does not match dataset\.sha256"):
        download(serve(rar(FILES))[0], "0" * 64, tmp_path / "data")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "404"),
        (b"<html>Sign in</html>", "cannot be unpacked"),
        (rar(FILES)[:2000], "cannot be unpacked"),
        (rar(FILES | {"../../outside.wav": b"x"}), "leaves the folder"),
        (rar({"link": b"target"}, file_mode=0o120777), "is a link"),
    ],
    ids=["absent", "no archive", "truncated", "escaping", "link"],
)
def test_a_bad_archive_leaves_no_folder(serve, tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        download(*serve(body), tmp_path / "data")
    assert {path.name for path in tmp_path.iterdir()} <= {".data.archive"}


def test_a_failed_unpacking_needs_no_second_download(serve, tmp_path, monkeypatch):
    source = serve(rar(FILES))
    with monkeypatch.context() as patch, pytest.raises(InputError, match="unpacks to over"):
        patch.setattr(module, "MAX_UNPACKED_BYTES", 5000)
        download(*source, tmp_path / "data")
    download(*source, tmp_path / "data")
    assert contents(tmp_path / "data") == FILES
