"""The table of formats: each one's signature, and its reader or the way to export it."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, NamedTuple

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._limits import require_size
from olmcore.data._source import EmptyTableError, open_source, parsing, peek
from olmcore.data._tables import arrays, idx
from olmcore.data._tables.alignments import read_fasta, read_selex, read_stockholm
from olmcore.data._tables.cells import quote
from olmcore.data._tables.contents import Contents, choose_table, named_arrays
from olmcore.data._tables.frames import read_arff, read_matrix_market, read_parquet
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request
from olmcore.data._tables.rows import read_text_file
from olmcore.data._tables.sheets import read_sheet, sheet_names
from olmcore.data._tables.strings import split_strings
from olmcore.data._tables.text import decode
from olmcore.data._tables.workspaces import OCTAVE_EXPORT, open_mat, open_octave

Opener = Callable[[str, IO[bytes]], Contents]

_SIGNATURE_BYTES = 2**16
_AS_TABLE = "Save the table as CSV, .npy, .npz, .mat or .xlsx."
_AS_FASTA = "Convert it to FASTA or Stockholm, for example with Bio.AlignIO.convert."
_UNPACK = "Unpack it first; only gzip is read as it is."


class Format(NamedTuple):
    """A pattern for a file's start: bytes, or for a format of text, which may be re-saved, str."""

    signature: bytes | str
    name: str
    action: Opener | str
    """How to list the file's tables, or else how the user can export them."""


def _one_table(read: Callable[[Request, IO[bytes]], Grid]) -> Opener:
    return lambda _, source: Contents(lambda request, _: read(request, source))


def _one_array(view: Callable[[str, IO[bytes]], arrays.Array]) -> Opener:
    return _one_table(
        lambda request, source: arrays.array_grid(request, view(request.name, source))
    )


def _open_zip(name: str, source: IO[bytes]) -> Contents:
    archive = zipfile.ZipFile(source)
    members = archive.infolist()
    # Python unpacks the other methods without a bound on the size.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError(f"{name} is a zip archive with an unusual compression. Unpack it first.")
    if "xl/workbook.xml" in archive.namelist():
        require_size(name, sum(member.file_size for member in members))
        titles, hidden = sheet_names(name, source)
        if not titles:
            raise EmptyTableError(f"{name} holds no rows of data. Save it again.")
        unread = dict.fromkeys(hidden, "hidden sheet")
        return Contents(
            lambda request, key: read_sheet(request, source, key), titles, unread=unread
        )
    if arrays.is_sparse(archive):
        return _one_array(lambda name, _: arrays.read_sparse(name, archive, source))(name, source)
    if not (shapes := arrays.npz_shapes(name, archive)):
        raise InputError(f"{name} is a zip archive, but no .npz or .xlsx. Unpack it. {_AS_TABLE}")

    def load(key: str) -> arrays.Array:
        return arrays.read_npz(f"{name}[{quote(key)}]", archive, key, len(shapes[key]) == 1)

    return named_arrays(name, shapes, load, is_npz=True)


def _refuse_hdf5(name: str, source: IO[bytes]) -> Contents:
    import h5py

    with h5py.File(source, "r") as file:
        own = (key for key in file if isinstance(file.get(key, getlink=True), h5py.HardLink))
        if any("OCTAVE_NEW_FORMAT" in file[key].attrs for key in own):
            raise InputError(f"{name} is in Octave's HDF5 format. {OCTAVE_EXPORT}")
        if "nwb_version" in file.attrs:
            raise InputError(
                f"{name} is an NWB file. Its spikes are read by olmcore raster or msr, "
                "or in Python by read_spikes."
            )
    raise InputError(f"{name} is an HDF5 file. Save one of its arrays with numpy.save.")


_MAT = Format(rb"MATLAB (5\.0|7\.[03]) MAT", ".mat", open_mat)
_SEQUENCE = r"[ \t]*([0-9]+[ \t]+)?[-A-Za-z.*~?][-A-Za-z0-9.*~? \t]*$"

FORMATS = (
    Format(rb"\x93NUMPY", ".npy", _one_array(arrays.view_npy)),
    Format(rb"(?s)PK\x03\x04.{26}mimetypeapplication/vnd.oasis", "an OpenDocument file", _AS_TABLE),
    Format(rb"PK(\x03\x04|\x05\x06)", ".npz or .xlsx", _open_zip),
    _MAT,
    Format(idx.SIGNATURE, "IDX", _one_array(idx.view_idx)),
    Format(rb"PAR1[\0-\x08\x0e-\x1f]", "Parquet", _one_table(read_parquet)),
    Format(rb"\x89HDF", "HDF5", _refuse_hdf5),
    Format(r"(?i).{0,20}%MatrixMarket", "MatrixMarket", _one_table(read_matrix_market)),
    Format(r"(?i)(%.*\n\s*)*+@relation\s", "ARFF", _one_table(read_arff)),
    Format(r"# STOCKHOLM ", "Stockholm", _one_table(read_stockholm)),
    Format(r">(P1|F1|D[LC]|R[LC]|N[13]|XX);.*\n.*\n[^>]*\*", "a PIR alignment", _AS_FASTA),
    Format(r"!![AN]A_MULTIPLE_ALIGNMENT|PileUp\s|.*\bMSF: *\d", "an MSF alignment", _AS_FASTA),
    # A table's header may begin with > as well, so a sequence has to follow.
    Format(
        r"([;#].*\n\s*|[0-9][0-9 \t]*\n\s*)*+(>.*\n\s*+)++(;.*\n)*+"
        rf"({_SEQUENCE}|([^\s>,;|]++[ \t]*\n\s*)++>)",
        "FASTA",
        _one_table(read_fasta),
    ),
    # The first name comes back after a blank line.
    Format(
        r"(#.*\n\s*)*+(\S++) ++[-.A-Za-z]{30,}\n(.+\n)++\s++(#.*\n)*+\2 ++[-.A-Za-z]+$",
        "SELEX",
        _one_table(read_selex),
    ),
    Format(r"(#.*\n)?# name: .*\n# type: ", "Octave text", open_octave),
    Format(rb"Octave-1-[LB]", "in Octave's binary format", OCTAVE_EXPORT),
    Format(
        rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\0-\x08]",
        "a Stata file",
        "In Stata, save it as CSV with export delimited.",
    ),
    Format(rb"\$FL[23]@", "an SPSS file", "In SPSS, save it as CSV with File > Export."),
    Format(
        rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
        "a SAS file",
        "In SAS, save it as CSV with PROC EXPORT.",
    ),
    Format(
        rb"RD[ABX][23]\r?\n|X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n\d{6}\n",
        "an R file (.rds or .RData)",
        "In R, load it and save the table with write.csv.",
    ),
    Format(
        r"%%BEGINHEADER",
        "an MClust file",
        "In MATLAB, load it with LoadSpikes and save the times in a .mat file.",
    ),
    Format(
        r"(c\b.*\n\s*)*+p\s+qubo\s",
        "in the qbsolv format",
        "Keep only its lines of three numbers, below the line '# vartype=BINARY'.",
    ),
    Format(r"CLUSTAL[ W]|MUSCLE \(", "a Clustal alignment", _AS_FASTA),
    Format(r"(?i)#NEXUS\s", "a NEXUS file", _AS_FASTA),
    # Sequences without names, below a line of counts, are a table of text.
    Format(
        r"\d+[ \t]+\d+[ \t]*\n(?![-A-Z.]+[ \t]*$)\S*[A-Za-z]\S* *[-A-Z]{4}[-A-Z ]*$",
        "a PHYLIP alignment",
        _AS_FASTA,
    ),
    Format(r"@.*\n[A-Za-z]+\n\+", "a FASTQ file", "Align its reads, and save them as FASTA."),
    Format(
        r"##fileformat=VCF",
        "a VCF file",
        "Export its genotypes with a row for each sample, as PLINK's .raw files have.",
    ),
    Format(rb"\xd0\xcf\x11\xe0", "an old or password-protected Excel file", _AS_TABLE),
    Format(rb"ARROW1|FEA1\0", "an Arrow or Feather file", "Save the table as Parquet or CSV."),
    Format(rb"CDF[\x01\x02\x05]", "a NetCDF file", _AS_TABLE),
    Format(rb"SQLite format 3", "an SQLite database", _AS_TABLE),
    Format(rb"BZh[1-9]1AY", "compressed with bzip2", _UNPACK),
    Format(rb"\xfd7zXZ", "compressed with xz", _UNPACK),
    Format(rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    Format(rb"\x80[\x02-\x05]", "a pickle, which could run code", _AS_TABLE),
    Format(rb"%PDF", "a PDF document", _AS_TABLE),
    Format(r"(?i)<!doctype|<html", "a web page", _AS_TABLE),
    Format(r"<\?xml", "an XML document", _AS_TABLE),
    Format(r"version https://git-lfs", "a Git LFS pointer, not the data", "Run git lfs pull."),
    Format(r'\[\s*\[|(\[\s*)?\{\s*"', "JSON or a printed array", _AS_TABLE),
)


def read_grid(request: Request) -> Grid:
    """Read the table that `request` chooses from a file in any format."""
    with open_contents(request.name) as contents:
        key = choose_table(request, contents)
        name = f"{request.name}[{quote(key)}]" if key else request.name
        grid = contents.read(replace(request, name=name), key)
        grid.notes += contents.account([key])
        return split_strings(grid, request)


@contextmanager
def open_contents(path: StrPath) -> Iterator[Contents]:
    """Open a file and list its tables. What has no signature is taken for a table of text."""
    name = os.fspath(path)
    with open_source(path) as source:
        found = _format_of(name, peek(source, _SIGNATURE_BYTES))
        if found is None:
            contents = _one_table(read_text_file)(name, source)
            yield replace(contents, text=lambda encoding: decode(name, source, encoding)[0])
        elif isinstance(found.action, str):
            raise InputError(f"{name} is {found.name}. {found.action}")
        else:
            with parsing(name, found.name):
                yield found.action(name, source)


def _format_of(name: str, start: bytes) -> Format | None:
    # Signatures are ASCII, so the other bytes of any encoding can be passed over.
    text = re.sub(r"\r\n?", "\n", start.decode("ascii", "ignore").replace("\0", "")).lstrip()
    for each in FORMATS:
        if isinstance(each.signature, bytes):
            if re.match(each.signature, start):
                return each
        elif re.match(each.signature, text, re.MULTILINE):
            return each
    # Version 4 of .mat has no signature, and some programs give text the same suffix.
    is_mat = name.lower().removesuffix(".gz").endswith(".mat") and b"\0" in start[:128]
    return _MAT if is_mat else None
