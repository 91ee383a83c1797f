"""Check a wheel's files, its licences, and that any x86-64 processor can run its baseline."""

import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUNDLE = ("Snakefile", "workflow", "config", "profiles", "resources")

# All that x86-64 gained after SSE2, but for tzcnt, which older processors run as bsf.
BEYOND_SSE2 = re.compile(
    r"[vk]\w+"  # AVX, FMA and AVX-512
    r"|(andn|bextr|bls(i|r|msk)|bzhi|mulx|pdep|pext|(ror|sar|shl|shr)x|lzcnt|popcnt|movbe)[wlq]?"
    r"|(addsubp|h(add|sub)p|lddqu|movddup|movs[hl]dup|fisttp)\w*"  # SSE3
    r"|(pabs|palignr|ph(add|sub|min)|pmaddubsw|pmulhrsw|pshufb|psign)\w*"  # SSSE3
    r"|(p?blend|dpp|extractps|insertps|mpsadbw|packusdw|pcmp(eq|gt)q|pcmp[ei]str|p(ext|ins)r[bdq]"
    r"|pm(ax|in)(s[bd]|u[wd])|pmov[sz]x|pmul(dq|ld)|ptest|round[ps]|crc32)\w*"  # SSE4
)
GUARDED_KERNEL = re.compile(r"\w+_avx(2|512)")


@dataclass
class Function:
    name: str
    beyond_sse2: set[str] = field(default_factory=set)
    refers_to: set[int] = field(default_factory=set)


def disassemble(binary: Path) -> dict[int, Function]:
    """Return the functions by address, since each CPU path has static ones of the same names."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", binary], text=True)
    functions = {}
    for line in listing.splitlines():
        if label := re.fullmatch(r"([0-9a-f]+) <(.+)>:", line):
            function = functions[int(label[1], 16)] = Function(label[2])
        elif instruction := re.match(r" *[0-9a-f]+:\s+(\w+)", line):
            if BEYOND_SSE2.fullmatch(instruction[1]):
                function.beyond_sse2.add(instruction[1])
            if target := re.search(r"([0-9a-f]+) <[^>+]+(?:\+0x([0-9a-f]+))?>", line):
                function.refers_to.add(int(target[1], 16) - int(target[2] or "0", 16))
    return functions


def reachable(functions: dict[int, Function], start: Iterable[int], stop: set[int]) -> set[int]:
    found, pending = set(), list(start)
    while pending:
        address = pending.pop()
        if address in functions and address not in found and address not in stop:
            found.add(address)
            pending += functions[address].refers_to
    return found


def instruction_faults(binary: Path) -> Iterator[str]:
    """Only code that cannot be reached but through a guarded kernel may go beyond SSE2.

    Following the calls also finds a helper that the linker shares between two CPU paths.
    """
    functions = disassemble(binary)
    kernels = {at for at, function in functions.items() if GUARDED_KERNEL.fullmatch(function.name)}
    behind = reachable(functions, kernels, stop=set())
    if kernels and not any(functions[at].beyond_sse2 for at in behind):
        yield f"{binary.name}: its AVX kernels hold no AVX"
    for at in sorted(reachable(functions, functions.keys() - behind, stop=kernels)):
        if found := functions[at].beyond_sse2:
            yield f"{binary.name}: the baseline's {functions[at].name} has {min(found)}"


def tracked(*paths: str) -> list[str]:
    listing = subprocess.check_output(["git", "ls-files", "-z", *paths], cwd=ROOT, text=True)
    return listing.split("\0")[:-1]


def file_faults(wheel: zipfile.ZipFile) -> Iterator[str]:
    # The native sources belong in the wheel, since a rule's code digest covers them.
    expected = {name.removeprefix("src/") for name in tracked("src")}
    expected |= {name.replace(".pyx", ".so") for name in expected}
    expected |= {f"olmcore/_bundle/{name}" for name in tracked(*BUNDLE)}
    names = [entry.filename for entry in wheel.infolist() if not entry.is_dir()]
    found = {re.sub(r"\.[\w-]+\.so$", ".so", name) for name in names if ".dist-info/" not in name}
    yield from (f"{name}: not tracked by git" for name in sorted(found - expected))
    yield from (f"{name}: missing" for name in sorted(expected - found))
    for licence in ("LICENSE", "resources/mnist/README.md"):
        if not any(name.endswith(f".dist-info/licenses/{licence}") for name in names):
            yield f"{licence}: missing from the licences"


def main(path: str) -> None:
    with zipfile.ZipFile(path) as wheel, tempfile.TemporaryDirectory() as scratch:
        faults = list(file_faults(wheel))
        binaries = [name for name in wheel.namelist() if name.endswith(".so") and "x86_64" in name]
        for name in binaries:
            faults += instruction_faults(Path(wheel.extract(name, scratch)))
    if faults:
        sys.exit("\n".join(faults))
    print(
        f"{Path(path).name}: the right files, and {len(binaries)} extensions with an SSE2 baseline"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
