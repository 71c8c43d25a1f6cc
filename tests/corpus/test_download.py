import hashlib
import re
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from earmark.corpus import download as module
from earmark.corpus import transfer
from earmark.corpus.download import download
from earmark.errors import InputError

WHOLE, CHALLENGE = None, b"<html><script>challenge()</script></html>"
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
    """Publish bytes on a loopback server, and return their address and checksum.

    The server gives each of `answers` once, in order: a status and a page, or the number of bytes
    after which it breaks off. Then it gives 404. `serve.starts` lists the first byte of each range.
    """
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "PAUSES", (0, 0))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = serve.answers.pop(0) if serve.answers else (404, b"")
            start = int(self.headers.get("Range", "0").strip("bytes=-")) if serve.ranges else 0
            serve.starts.append(start)
            is_page = isinstance(answer, tuple)
            status, body = answer if is_page else (206 if start else 200, serve.body[start:])
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if is_page else "application/x-rar")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if is_page else body[:answer])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:

        def serve(body, answers=(WHOLE,), ranges=True):
            vars(serve).update(body=body, answers=list(answers), ranges=ranges, starts=[])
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
        (b"<html>Sign in</html>", "cannot be unpacked"),
        (rar(FILES)[:2000], "cannot be unpacked"),
        (rar(FILES | {"../../outside.wav": b"x"}), "leaves the folder"),
        (rar({"link": b"target"}, file_mode=0o120777), "is a link"),
    ],
    ids=["no archive", "truncated", "escaping", "link"],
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


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_that_breaks_off_goes_on(serve, tmp_path, ranges):
    answers = 2**17, (503, b""), 2**18, 2**19, WHOLE
    download(*serve(rar(FILES), answers, ranges), tmp_path / "data")
    assert contents(tmp_path / "data") == FILES
    assert serve.starts[-1] == (7 * 2**17 if ranges else 0)


def test_a_download_that_gets_no_further_stops_and_the_next_run_goes_on(serve, tmp_path):
    with pytest.raises(InputError, match=r"broke off .* 131,072 bytes so far are kept"):
        download(*serve(rar(FILES), [2**17, 0, 0]), tmp_path / "data")
    download(*serve(rar(FILES)), tmp_path / "data")
    assert serve.starts == [2**17] and contents(tmp_path / "data") == FILES


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((202, CHALLENGE), "202 Accepted and sent no file"),
        ((403, CHALLENGE), "let only a browser through"),
        ((200, CHALLENGE), "sent a web page in place of the file"),
        ((404, b""), "404 Not Found"),
    ],
)
def test_a_host_that_sends_no_file_is_named_and_fetching_by_hand_works(
    serve, tmp_path, answer, words
):
    source = serve(rar(FILES), [answer])
    with pytest.raises(InputError, match=words) as refusal:
        download(*source, tmp_path / "data")
    assert "sha256" not in str(refusal.value) and not any(tmp_path.iterdir())
    place = tmp_path / re.search(r"move the file to (.*) and run again", str(refusal.value))[1]

    place.write_bytes(rar(FILES)[:-1])
    with pytest.raises(InputError, match="Check that it is the whole file"):
        download(*source, tmp_path / "data")
    assert place.exists()
    place.write_bytes(rar(FILES))
    download(*source, tmp_path / "data")
    assert contents(tmp_path / "data") == FILES
