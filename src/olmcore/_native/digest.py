"""The content hash of an extension's sources, baked in at build time and checked on import.

The build runs this file as a script, so it imports only the standard library.
"""

import hashlib
import re
import sys
from pathlib import Path

_NATIVE = Path(__file__).resolve().parent
_INCLUDE = re.compile(r'^\s*(?:#\s*include|include|cdef\s+extern\s+from)\s+"([^"]+)"', re.MULTILINE)


def native_sources(pyx: Path) -> list[Path]:
    """Return `pyx`, its kernels, and every file of ours that they include, in a fixed order."""
    found: set[Path] = set()
    pending = [pyx, *pyx.parent.glob(f"{pyx.stem}*_kernel.c")]
    while pending:
        path = pending.pop().resolve()
        if path in found or not path.is_file():
            continue
        found.add(path)
        for name in _INCLUDE.findall(path.read_text(encoding="utf-8")):
            pending += [path.parent / name, _NATIVE / name]
    return sorted(found)


def native_digest(pyx: Path) -> str:
    """Return the sha256 of the sources of the extension built from `pyx`."""
    digest = hashlib.sha256()
    for path in native_sources(pyx):
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def refuse_stale(binary: str, built_from: str) -> None:
    """Stop the import of an extension whose sources changed after it was compiled."""
    path = Path(binary)
    pyx = path.with_name(path.name.partition(".")[0] + ".pyx")
    if pyx.is_file() and native_digest(pyx) != built_from:
        raise ImportError(
            f"{path} was compiled from other sources than those beside it. "
            "Rebuild it: start your command with ./run, or run `pip install .` again."
        )


if __name__ == "__main__":
    _text = f'const char olm_native_digest[] = "{native_digest(Path(sys.argv[1]))}";\n'
    _output = Path(sys.argv[2])
    # An untouched file spares the build a link.
    if not _output.is_file() or _output.read_text() != _text:
        _output.write_text(_text)
