import os
from pathlib import Path

import pytest
from hypothesis import settings

from olmcore._native.cpu import PATHS, available_paths

os.environ["OLMCORE_OFFLINE"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(params=[pytest.param(path, marks=pytest.mark.kernel) for path in PATHS])
def cpu_path(request, monkeypatch):
    """Run the test once on each CPU path."""
    if request.param not in available_paths():
        pytest.skip(f"this machine cannot run the {request.param} path")
    monkeypatch.setenv("OLMCORE_CPU", request.param)
    return request.param


@pytest.fixture(scope="session")
def shared_file():
    """Find a file or folder that the project may not hold, under OLMCORE_DATA, or skip."""
    folders = [Path(p).resolve() for p in os.environ.get("OLMCORE_DATA", "").split(os.pathsep) if p]

    def find(name):
        for folder in folders:
            for path in sorted(folder.rglob(name)):
                return path
        pytest.skip(f"{name} is not under OLMCORE_DATA")

    return find


@pytest.fixture(scope="session")
def fixtures():
    """The folder that keeps a small file of each released format."""
    return Path(__file__).parent / "fixtures"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "quick_run" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
