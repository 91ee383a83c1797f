import shutil

import pytest

from olmcore._engine.code_digest import code_files, code_hashes

SOURCES = {
    "__init__.py": "",
    "step.py": (
        "import os\n"
        "from typing import TYPE_CHECKING\n"
        "from pkg.lazy import wanted\n"
        "from pkg import lazy\n"
        "draw = lambda: lazy.later()\n"
        "if TYPE_CHECKING:\n"
        "    import pkg.typed\n"
        "TEMPLATE = 'page.html.j2'\n"
        "def run():\n"
        "    try:\n"
        "        pass\n"
        "    except OSError:\n"
        "        from . import _fast\n"
    ),
    "page.html.j2": "",
    "typed.py": "",
    "_fast.pyx": "",
    "_fast_kernel.c": '#include "_rows.h"\n',
    "_rows.h": "",
    "lazy/__init__.py": "",
    "lazy/__init__.pyi": "from ._a import wanted\nfrom ._b import other\nfrom ._c import later\n",
    "lazy/_a.py": "import pkg.step\n",
    "lazy/_b.py": "",
    "lazy/_c.py": "",
}
UNUSED = {"typed.py", "lazy/__init__.pyi", "lazy/_b.py"}


@pytest.fixture
def package(tmp_path):
    package = tmp_path.resolve() / "pkg"
    (package / "lazy").mkdir(parents=True)
    for name, text in SOURCES.items():
        (package / name).write_text(text)
    return package


def test_the_digest_changes_with_exactly_the_files_that_can_run(package):
    for name in SOURCES:
        before = code_hashes("pkg.step", package)
        (package / name).write_text(SOURCES[name] + "\n")
        assert (code_hashes("pkg.step", package) == before) == (name in UNUSED), name


def test_the_digest_does_not_depend_on_the_folder(package):
    copy = shutil.copytree(package, package.parent / "elsewhere/pkg")
    assert code_hashes("pkg.step", copy) == code_hashes("pkg.step", package)


def test_a_missing_step_is_an_error(package):
    with pytest.raises(ModuleNotFoundError):
        code_files("pkg.stpe", package)
