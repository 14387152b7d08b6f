"""Writes a file whole or not at all."""

import contextlib
import errno
import io
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be the name of a file, not a {type(path).__name__}")
    return Path(path)


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse what `replacing` could not write, or should not: a rename ignores a file's mode.

    Parameters
    ----------
    path : str or path
        The file, which need not exist.

    Returns
    -------
    pathlib.Path
        The same file.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> toolkit.check_writable("picks.csv").suffix
    '.csv'
    """
    path = as_path(path)
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not target.is_file():
        raise ValueError(f"{path} is not a file")
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(target.parent))
    for each in target, target.parent:
        if each.exists() and not os.access(each, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(each))
    return path


def _can_stand_in(draft: Path, target: Path) -> bool:
    """Give the draft the target's owner and permissions, and say whether the two are now alike."""
    old = target.stat()
    new = draft.stat()
    try:
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        shutil.copystat(target, draft)  # the mode and access lists, but also the times
        os.utime(draft)
    except OSError:
        return False
    return old.st_nlink == 1 and old.st_dev == new.st_dev


def _copy_into(draft: Path, target: Path) -> None:
    """The room is taken first, so that a full disk leaves the old contents whole."""
    with draft.open("rb") as new, target.open("r+b", buffering=0) as old:
        size = new.seek(old.seek(0, os.SEEK_END))
        try:
            _write_all(new, old)
        except OSError:
            old.truncate(size)
            raise
        new.seek(old.seek(0))
        _write_all(new, old)
        old.truncate()


def _write_all(source: BinaryIO, unbuffered: io.FileIO) -> None:
    while chunk := source.read(2**20):
        while chunk:
            chunk = chunk[unbuffered.write(chunk) :]


@contextlib.contextmanager
def _removed_if_terminated(draft: Path) -> Iterator[None]:
    """SIGTERM ends Python without running `finally`. A program's own handler is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return

    def terminate(number: int, frame: object) -> None:
        with contextlib.suppress(OSError):
            draft.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write a file whole or not at all.

    A file that exists keeps its permissions, its owner, and its symbolic and hard links. Where
    a rename would lose one of those, the finished draft is copied in, which is not atomic.

    Parameters
    ----------
    path : pathlib.Path
        The file.

    Returns
    -------
    context manager
        It gives a draft with the same suffix, whose contents the file gets on success.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> path = toolkit.check_writable("note.txt")
    >>> with toolkit.replacing(path) as draft:
    ...     _ = draft.write_text("whole")
    >>> path.read_text()
    'whole'
    """
    check_writable(path)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    exists = target.exists()
    try:
        with _removed_if_terminated(draft):
            # The draft of a private file must not be readable while it is written.
            draft.touch(0o600 if exists else 0o666, exist_ok=False)
            yield draft
            if exists and not _can_stand_in(draft, target):
                _copy_into(draft, target)
            else:
                os.replace(draft, target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, draft, str(draft)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
