"""A text file's content, unpacked and decoded."""

import bz2
import codecs
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..._errors import listed
from ..._optional import require
from ..._runtime.memory import require_memory
from ..options import ReadOptions
from ..sheet import MOST_CELLS, check_shape, check_unpacked

_ASCII_SAMPLE = 2**16
# A table of numbers has too few letters to tell one legacy code page from another.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# The file's bytes, its text, the table's part of it and the parser's copy.
_COPIES = 4
_CHUNK = 2**24
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", "")


@contextmanager
def _only_member(path: Path) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1 or Path(members[0].filename).suffix.lower() not in TEXT_SUFFIXES:
            held = listed([member.filename for member in members]) or "nothing"
            raise ValueError(f"{path.name} must hold one text file, but holds {held}; unpack it")
        check_unpacked(members[0].file_size)
        with archive.open(members[0]) as file:
            yield file


PACKED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def _read_bytes(path: Path) -> bytes:
    if (unpack := PACKED.get(path.suffix.lower())) is None:
        require_memory(_COPIES * path.stat().st_size, "reading the file")
        return path.read_bytes()
    # A stream does not say how long it is, so it is measured first, with nothing kept.
    size = 0
    with unpack(path) as file:
        while chunk := file.read(_CHUNK):
            check_unpacked(size := size + len(chunk))
    require_memory(_COPIES * size, "reading the file")
    with unpack(path) as file:
        return file.read()


def read_text(path: Path, options: ReadOptions) -> tuple[bytes, str]:
    """The content as UTF-8 with plain line ends, and the encoding that it had."""
    raw = _read_bytes(path)
    flag = options.spell("encoding")
    if not raw:
        raise ValueError("the file is empty")
    detect = require("chardet", "cli").detect
    # Only a byte beyond ASCII can tell encodings apart, and the first may be on the last line.
    sample = _ASCII_SAMPLE if raw.isascii() else len(raw)
    encoding = (
        options.encoding or detect(raw, include_encodings=_ENCODINGS, max_bytes=sample)["encoding"]
    )
    if encoding is None:
        raise ValueError(f"the file does not hold text; check its suffix, or give {flag}")
    try:
        # Detected ASCII is UTF-8 as it stands, which spares two copies of a large file.
        text = (
            raw if encoding == "ascii" and not options.encoding else raw.decode(encoding).encode()
        )
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"cannot read the text ({error}); name another {flag}") from None
    if b"\0" in text:
        raise ValueError(f"the file holds zero bytes; check its suffix, or give {flag}")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if len(text) > MOST_CELLS:  # only then can there be too many lines
        check_shape(text.count(b"\n"), 1)
    return text.removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a"), encoding.lower()
