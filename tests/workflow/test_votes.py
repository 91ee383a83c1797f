"""The Supreme Court's votes may be absent, damaged, or downloaded."""

import csv
import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from olmcore._engine.verify.chain import raw_status, trace
from olmcore._engine.verify.folder import open_results
from olmcore._pipeline.data.downloads import downloads_of
from olmcore._pipeline.data.prepared import load_prepared
from olmcore._pipeline.data.votes_state import read_remedy

pytestmark = pytest.mark.slow

FILE = "SCOTUS_n9_N895_Data.dat"
FIG7 = ("relevance_fig7", "results/claims/likelihood.csv")
PREPARED = ("results/data/ussc-votes.npz",)
MADE_UP = b"101010101\r\n111000111\r\n" * 20


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty OLMCORE_DATA, and an empty cache."""
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("OLMCORE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "data"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(self.server.length))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(project, folder, monkeypatch):
    """A loopback server with made-up votes, to which the project's table of data sets points."""
    link = project.code / "resources"
    resources = link.resolve()
    link.unlink()
    link.mkdir()
    table = yaml.safe_load((resources / "datasets.yaml").read_text())
    (link / "mnist").symlink_to(resources / "mnist")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.status, http.body = 0, 200, MADE_UP
        http.length = len(MADE_UP)
        table["datasets"]["ussc"] |= {
            "address": f"http://127.0.0.1:{http.server_port}/{FILE}",
            "sha256": hashlib.sha256(MADE_UP).hexdigest(),
        }
        (link / "datasets.yaml").write_text(yaml.safe_dump(table))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=http.serve_forever, args=(0.01,))
        thread.start()
        yield http
        http.shutdown()
        thread.join()


def claims(project, dataset):
    with (project.results / "claims/likelihood.csv").open(encoding="utf-8") as file:
        return {row["id"]: row for row in csv.DictReader(file) if f".{dataset}_" in row["id"]}


def n_votes(project):
    return len(load_prepared(project.folder / PREPARED[0]))


def test_absent_votes_are_not_run_until_the_file_arrives(project, folder, shared_file):
    project.run(targets=FIG7)
    absent = claims(project, "ussc")
    assert {row["verdict"] for row in absent.values()} == {"not run"}
    assert all(FILE in row["note"] and "OLMCORE_DATA" in row["note"] for row in absent.values())
    assert claims(project, "mnist9")["relevance.fig7.mnist9_agreement"]["computed"]

    shutil.copy(shared_file(FILE), folder)
    project.run(targets=FIG7)
    assert project.ran == {
        "data.votes",
        "likelihood.fit ussc",
        "likelihood.draw_relevance_fig7",
        "likelihood.claims",
    }
    present = claims(project, "ussc")
    assert present.keys() == absent.keys()
    assert "not run" not in {row["verdict"] for row in present.values()}
    assert present["relevance.fig7.ussc_entropy"]["verdict"] == "reproduced"

    (folder / FILE).unlink()
    assert "Nothing to be done" in project.run(targets=FIG7)


def test_only_a_job_downloads_and_a_wrong_checksum_loses_nothing(
    project, server, folder, monkeypatch
):
    project.run(targets=PREPARED)
    monkeypatch.delenv("OLMCORE_OFFLINE")
    assert "prepare_votes" in project.run("--dry-run", targets=PREPARED)
    assert (server.requests, n_votes(project)) == (0, 0)

    project.run(targets=PREPARED)
    assert "Nothing to be done" in project.run(targets=PREPARED)
    assert (server.requests, n_votes(project)) == (1, 40)

    before = project.contents()
    shutil.rmtree(folder.with_name("cache") / "olmcore")
    (folder / FILE).write_bytes(MADE_UP[11:])
    assert f"{FILE} has the wrong checksum" in project.run(targets=PREPARED, status=2)
    assert (server.requests, project.contents()) == (1, before)


def test_a_failed_download_fails_nothing_and_is_not_waited_for_again(project, server, monkeypatch):
    monkeypatch.delenv("OLMCORE_OFFLINE")
    server.status = 404
    project.run(targets=PREPARED)
    assert "HTTP status 404" in read_remedy(project.results / "data/ussc-votes.json")
    assert "Nothing to be done" in project.run(targets=PREPARED)
    assert (server.requests, n_votes(project)) == (1, 0)


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b""])
def test_a_download_of_the_wrong_bytes_is_not_run(project, server, monkeypatch, body):
    monkeypatch.delenv("OLMCORE_OFFLINE")
    server.body, server.length = body, len(body)
    project.run(targets=PREPARED)
    assert "wrong checksum" in read_remedy(project.results / "data/ussc-votes.json")


def test_a_broken_download_is_reported_and_leaves_no_piece(project, server, folder, monkeypatch):
    monkeypatch.delenv("OLMCORE_OFFLINE")
    server.body = MADE_UP[:110]
    output = project.run(targets=PREPARED)
    assert f"Warning in data.votes: {FILE} was not found, and its download failed" in output
    assert "Traceback" not in output
    assert (n_votes(project), list(folder.with_name("cache").glob("olmcore/*"))) == (0, [])

    server.body = MADE_UP
    assert "--forcerun prepare_votes" in output
    project.run("--forcerun", "prepare_votes", targets=PREPARED)
    assert n_votes(project) == 40


def test_the_chain_ends_at_the_votes_if_they_were_read(project, folder, shared_file):
    def last_link():
        results = open_results(project.results)
        return results, trace(results, Path(PREPARED[0]), downloads_of)[-1]

    project.run(targets=PREPARED)
    assert last_link()[1].step == "data.votes"

    votes = Path(shutil.copy(shared_file(FILE), folder))
    project.run(targets=PREPARED)
    results, link = last_link()
    assert (link.file, link.sha256) == (Path(FILE), hashlib.sha256(votes.read_bytes()).hexdigest())
    assert raw_status(results, link) == "ok"
    votes.write_bytes(MADE_UP)
    assert raw_status(results, link) == "changed"
    votes.unlink()
    assert raw_status(results, link) == "missing"


def test_the_stored_note_still_reads(fixtures):
    assert "OLMCORE_DATA" in read_remedy(fixtures / "votes-state-v1.json")
