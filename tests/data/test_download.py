"""Downloads of a real dataset from a loopback server that plays both sources."""

import hashlib
import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from mcnn.data import datasets, limits
from mcnn.data.archive import fetching, transfer
from mcnn.data.splits.trials import fingerprint
from mcnn.errors import UserError

BUNDLED = datasets._BUNDLED
RECORD, TRAIN, TEST, SITE = "/record", "/Coffee_TRAIN.ts", "/Coffee_TEST.ts", "/Coffee.zip"


class Reply(NamedTuple):
    body: bytes = b""
    status: int = 200
    headers: tuple = ()
    stall: bool = False


ERROR_PAGE = Reply(b"<html><body>Try again later</body></html>")
CUT_OFF = Reply(b"@problemName", headers=(("Content-Length", "5000"),))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.clients.add(self.headers["User-Agent"])
        replies = self.server.replies[self.path]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply.stall:
            self.rfile.read()  # until the client gives up
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **dict(reply.headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


def as_ts(split):
    with zipfile.ZipFile(BUNDLED / "Coffee.zip") as archive:
        rows = [row.split() for row in archive.read(f"Coffee_{split}.tsv").decode().splitlines()]
    cases = [f"{','.join(values)}:{label}" for label, *values in rows]
    return "\n".join(["@problemName Coffee", "@classLabel true 0 1", "@data", *cases]).encode()


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        files = {TRAIN: as_ts("TRAIN"), TEST: as_ts("TEST")}
        listed = [
            {
                "key": path[1:],
                "checksum": f"md5:{hashlib.md5(body).hexdigest()}",
                "links": {"self": url + path},
            }
            for path, body in files.items()
        ]
        files[RECORD] = json.dumps({"files": listed}).encode()
        files[SITE] = (BUNDLED / "Coffee.zip").read_bytes()
        server.replies = {path: [Reply(body)] for path, body in files.items()}
        server.requests, server.clients, server.waits = [], set(), []
        monkeypatch.setattr(fetching, "ZENODO_RECORD", url + RECORD)
        monkeypatch.setattr(fetching, "ARCHIVE_ZIP", url + "/{name}.zip")
        monkeypatch.setattr(transfer, "sleep", server.waits.append)
        monkeypatch.setattr(datasets, "_BUNDLED", tmp_path / "nothing bundled")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("MCNN_OFFLINE", "0")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def loads_coffee():
    expected = fingerprint(datasets.load_dataset(BUNDLED / "Coffee.zip"))
    return fingerprint(datasets.load_dataset("Coffee")) == expected


def test_downloads_once_from_zenodo_with_progress(server, capsys):
    assert loads_coffee()
    assert loads_coffee()
    assert server.requests == [RECORD, TRAIN, TEST]
    assert all(client.startswith("mcnn/") for client in server.clients)
    assert "Coffee_TRAIN.ts: 100%" in capsys.readouterr().err


def test_parallel_callers_share_one_download(server):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: loads_coffee(), range(4)))
    assert server.requests == [RECORD, TRAIN, TEST]


@pytest.mark.parametrize(
    ("fault", "wait"),
    [
        (CUT_OFF, 1),
        (Reply(status=503), 1),
        (Reply(status=429, headers=(("Retry-After", "7"),)), 7),
        (Reply(status=429), 60),
    ],
)
def test_a_passing_fault_is_retried(server, fault, wait):
    server.replies[TRAIN].insert(0, fault)
    assert loads_coffee()
    assert server.requests == [RECORD, TRAIN, TRAIN, TEST]
    assert server.waits == [wait]


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        (RECORD, Reply(status=403)),
        (RECORD, ERROR_PAGE),
        (RECORD, Reply(b'{"files": []}')),
        (RECORD, Reply(status=429, headers=(("Retry-After", "3600"),))),
        (TRAIN, ERROR_PAGE),
        (TEST, CUT_OFF),
        (TEST, Reply(as_ts("TRAIN"))),  # only the checksum can tell
    ],
)
def test_a_lasting_fault_falls_back_to_the_archives_site(server, path, fault):
    server.replies[path] = [fault]
    assert loads_coffee()
    assert server.requests[-1] == SITE
    assert sum(server.waits) < 10


def test_a_dead_first_source(server, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as closed:
        monkeypatch.setattr(fetching, "ZENODO_RECORD", f"http://127.0.0.1:{closed.server_port}")
    assert loads_coffee()
    assert server.requests == [SITE]


def test_silent_sources_time_out(server, monkeypatch):
    monkeypatch.setattr(transfer, "TIMEOUT_SECONDS", 0.02)
    server.replies[RECORD] = server.replies[SITE] = [Reply(stall=True)]
    with pytest.raises(UserError, match="Zenodo: timed out; the archive's site: timed out"):
        datasets.download("Coffee")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (ERROR_PAGE, "intact zip"),
        (CUT_OFF, "cut short"),
        (Reply((BUNDLED / "Beef.zip").read_bytes()), r"\(30, 30, 5, 470\), not \(28, 28, 2, 286\)"),
        (Reply(headers=(("Content-Length", str(limits.MAX_BYTES + 1)),)), "limit"),
    ],
    ids=["error page", "cut off", "wrong shape", "too large"],
)
def test_when_nothing_works_nothing_is_cached(server, fault, cause):
    server.replies[RECORD], server.replies[SITE] = [Reply(status=403)], [fault]
    with pytest.raises(UserError, match=f"Zenodo: HTTP 403; .*{cause}.*MCNN_DATA_DIR"):
        datasets.download("Coffee")
    assert {file.suffix for file in datasets.cache_dir().iterdir()} <= {".lock"}


def test_offline_asks_no_server(server):
    with pytest.raises(UserError, match="downloads are off"):
        datasets.load_dataset("Coffee", offline=True)
    assert server.requests == []


def test_a_cache_that_cannot_be_written(server, write, monkeypatch):
    monkeypatch.setenv("MCNN_CACHE_DIR", str(write("a file, not a folder")))
    with pytest.raises(UserError, match="cannot write to the cache"):
        datasets.download("Coffee")
