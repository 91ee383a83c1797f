import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from olmcore._errors import InputError
from olmcore.data import DatasetUnavailableError, locate
from olmcore.data._datasets import registry as _datasets

VOTES = b"101\n011\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(VOTES)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, tmp_path_factory, monkeypatch):
    """A loopback server that holds the only known data set, "votes"."""
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.status, http.body = 0, 200, VOTES
        address = f"http://127.0.0.1:{http.server_port}/votes.dat"
        row = _datasets.Dataset(
            "votes.dat", hashlib.sha256(VOTES).hexdigest(), "a test", "none", address=address
        )
        table = tmp_path_factory.mktemp("bundle") / "datasets.yaml"
        table.write_text(json.dumps({"format_version": 1, "datasets": {"votes": vars(row)}}))
        monkeypatch.setattr(_datasets, "_TABLE", table)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("OLMCORE_OFFLINE")
        monkeypatch.delenv("OLMCORE_DATA", raising=False)
        thread = threading.Thread(target=http.serve_forever, args=(0.01,))
        thread.start()
        yield http
        http.shutdown()
        thread.join()


def test_a_download_is_kept(server):
    assert locate("votes").read_bytes() == VOTES
    assert locate("votes", download=False) == locate("votes")
    assert server.requests == 1


def test_downloads_can_be_forbidden(server, monkeypatch):
    with pytest.raises(DatasetUnavailableError, match="OLMCORE_DATA"):
        locate("votes", download=False)
    monkeypatch.setenv("OLMCORE_OFFLINE", "1")
    with pytest.raises(DatasetUnavailableError, match="OLMCORE_OFFLINE"):
        locate("votes")
    assert server.requests == 0


@pytest.mark.parametrize(
    ("status", "body", "kind", "message"),
    [
        (200, VOTES[:4000], DatasetUnavailableError, "download failed"),
        (404, VOTES, DatasetUnavailableError, "HTTP status 404"),
        (200, VOTES[::-1], DatasetUnavailableError, "wrong checksum"),
    ],
    ids=["interrupted", "gone", "changed"],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, status, body, kind, message):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=message) as caught:
        locate("votes")
    assert caught.type is kind
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_folders_are_searched_before_any_download(server, tmp_path, monkeypatch):
    path = tmp_path / "my data" / "deep" / "votes.dat"
    path.parent.mkdir(parents=True)
    monkeypatch.setenv("OLMCORE_DATA", f"{tmp_path / 'absent'}{os.pathsep}{tmp_path / 'my data'}")
    path.write_bytes(VOTES)
    assert locate("votes") == path
    path.write_bytes(VOTES[1:])
    with pytest.raises(InputError, match=r"deep/votes\.dat has the wrong checksum") as caught:
        locate("votes")
    assert caught.type is InputError
    assert server.requests == 0


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match=r"Choose from .*ussc"):
        locate("scotus")


def test_the_court_votes_match_their_checksum_and_are_not_bundled(shared_file):
    row = _datasets.datasets()["ussc"]
    assert row.bundled is None
    assert shared_file(row.file).read_bytes() == locate("ussc", download=False).read_bytes()
