import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import tebench
from tebench.core.series import Series
from tebench.data import measured
from tebench.data.sources import RETRIES, Source
from tebench.errors import TEBenchError

CONTENT = b"0 1 2 0\n" * 1000


@pytest.fixture
def serve(empty_cache, monkeypatch):
    """Serve (body, stated length) replies in turn, repeating the last, and return the address."""
    monkeypatch.delenv("TEBENCH_SOURCES", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    replies, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = replies[min(len(requests), len(replies) - 1)]
            requests.append(self.path)
            self.send_response(404 if body is None else 200)
            if length:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    def start(*answers):
        replies[:], requests[:] = answers, []
        return f"http://127.0.0.1:{server.server_port}/file"

    start.requests = requests
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield start
        server.shutdown()


def source_at(url):
    return Source("series/a.hist", url, hashlib.sha256(CONTENT).hexdigest())


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_download_is_retried_and_then_kept(serve):
    source = source_at(serve((CONTENT[:100], len(CONTENT)), (CONTENT, len(CONTENT))))
    assert source.fetch().read_bytes() == source.fetch().read_bytes() == CONTENT
    assert len(serve.requests) == 2


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((CONTENT[:100], len(CONTENT)), "cannot download .* TEBENCH_SOURCES"),
        ((CONTENT[:100], None), "cut short or has changed"),
        ((CONTENT.replace(b"2", b"3"), len(CONTENT)), "cut short or has changed"),
        ((None, None), "cannot download .*404"),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing(serve, empty_cache, reply, message):
    with pytest.raises(TEBenchError, match=message):
        source_at(serve(reply)).fetch()
    assert len(serve.requests) == 1 + RETRIES
    assert not files_in(empty_cache)


def test_a_local_copy_is_checked_and_nothing_is_downloaded(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("TEBENCH_SOURCES", str(tmp_path))
    source = source_at(serve((CONTENT, None)))
    with pytest.raises(TEBenchError, match=f"has no file .*a.hist; download it from {source.url}"):
        source.fetch()
    (tmp_path / "series").mkdir()
    (tmp_path / source.file).write_bytes(CONTENT + b"1")
    with pytest.raises(TEBenchError, match=r"a\.hist is cut short or has changed"):
        source.fetch()
    (tmp_path / source.file).write_bytes(CONTENT)
    assert source.fetch() == tmp_path / source.file
    assert not serve.requests


def archive_of(amounts):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for hour, amount in enumerate(amounts):
            text = (
                "?SNDlib native format; type: network; version: 1.0\n"
                f"META (\n time = 20240101-{hour:02}00\n unit = MBITPERSEC\n)\n"
                f"NODES (\n a ( 0 0 )\n b ( 1 1 )\n)\nLINKS (\n)\n"
                f"DEMANDS (\n a_b ( a b ) 1 {amount} UNLIMITED\n)\n"
            ).encode()
            member = tarfile.TarInfo(f"demandMatrix-20240101-{hour:02}00.txt")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    return packed.getvalue()


def test_an_archive_with_no_checksum_is_known_by_its_values(serve, empty_cache, monkeypatch):
    amounts = list(range(1, 21))
    network = tebench.Network(("a", "b"), [0, 1], [1, 0], [9, 9], [1, 1], "Mbit/s")
    times = np.datetime64("2024-01-01T00") + np.arange(20)
    expected = tebench.Dataset.from_traffic(network, Series([[[0, a], [0, 0]] for a in amounts], times))
    monkeypatch.setattr(measured, "_named_links", lambda *_, **__: network)
    monkeypatch.setattr(measured, "ABILENE_VALUES", measured.values_digest(expected))
    monkeypatch.setattr(measured, "ABILENE_TRAFFIC", replace(measured.ABILENE_TRAFFIC, url=serve()))

    whole = archive_of(amounts)
    for bad in (
        whole[: len(whole) // 2],
        archive_of(amounts[:-1]),
        archive_of([2, *amounts[1:]]),
        b"<html>",
        b"",
    ):
        serve((bad, None))
        with pytest.raises(TEBenchError, match=r"the download of http\S+ is cut short or has changed"):
            tebench.load_dataset("abilene")
        assert not files_in(empty_cache / "downloads") + files_in(empty_cache / "datasets")
    serve((whole, None))
    assert tebench.load_dataset("abilene").fingerprint == expected.fingerprint
