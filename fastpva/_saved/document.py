"""The outside of a saved file: what it is, its version, and the checksum of its content."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .._files.record import FileRecord
from .._runtime.files import replacing
from .._runtime.memory import require_memory
from .._version import __version__
from .fields import Field, MalformedError
from .file_record import file_record_as_json
from .version_1 import upgraded, with_floats

# Raise it with any change that an earlier release would misread, and keep reading the old ones.
VERSION = 2
_FORMAT = "fastpva"
# Of memory, for each byte of a file: its text twice, and a Python object for each number.
_BYTES_PER_BYTE = 8

Content = TypeVar("Content")


def _respelled(value: Any) -> Any:
    """With whole numbers as integers, since programs differ on whether they write 1 or 1.0."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, list):
        return [*map(_respelled, value)]
    if isinstance(value, dict):
        return {key: _respelled(each) for key, each in value.items()}
    return value


def _canonical(content: Any) -> str:
    """The same text however the file is indented, so that a change of line ends does no harm."""
    return json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)


def _checksum(canonical: str) -> str:
    return hashlib.sha256(canonical.encode("ascii")).hexdigest()


def write_document(path: Path, kind: str, fields: dict[str, Any], file: FileRecord | None) -> None:
    about = {"written_by": f"fastpva {__version__}", "file": file_record_as_json(file)}
    content = {"kind": kind, **fields, **about}
    text = _canonical(_respelled(content))
    head = f'"format": "{_FORMAT}", "version": {VERSION}, "sha256": "{_checksum(text)}"'
    with replacing(path) as draft:
        draft.write_bytes(f'{{{head},\n"content": {text}}}\n'.encode("ascii"))


def read_document(path: Path, read: Callable[[Field], Content]) -> Content:
    """`read` is given the content in the current format."""
    require_memory(_BYTES_PER_BYTE * path.stat().st_size, f"loading {path}")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged or cut off, or is not a result that fastpva saved ({error})"
        ) from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a result that fastpva saved")
    try:
        whole = Field(document, "file")
        if (version := whole["version"].integer(1)) > VERSION:
            raise ValueError(
                f"{path} has format version {version}, and this release of fastpva reads up to "
                f"version {VERSION}; install a newer release"
            )
        content = whole["content"].value
        checksum = whole["sha256"].text()
        if not _is_intact(content, checksum):
            content = with_floats(content) if version == 1 else _respelled(content)
            if not _is_intact(content, checksum):
                raise MalformedError("its checksum does not match, so it was changed after saving")
        field = Field(content, "content")
        return read(upgraded(field) if version == 1 else field)
    except (MalformedError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _is_intact(content: Any, checksum: str) -> bool:
    try:
        return _checksum(_canonical(content)) == checksum
    except ValueError:  # NaN or infinity, which Python's parser accepts and we never write
        return False
