"""Files that are written over, and output that fails."""

import os
import stat
import subprocess
import sys

import pandas as pd
import pytest

from fastpva._cli.output import write_table
from fastpva._runtime.files import replacing

from ..command_line import printed, refusal, saved, survey

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def write(path, text="new"):
    with replacing(path) as draft:
        draft.write_text(text)


@pytest.fixture
def old(tmp_path):
    return saved(tmp_path, "old", "old.csv")


@pytest.mark.parametrize(
    ("flag", "suffix"), [("-o", "csv"), ("-o", "xlsx"), ("-o", "parquet"), ("--plot", "svg")]
)
def test_output_keeps_the_mode_and_the_link(tmp_path, flag, suffix):
    (tmp_path / "elsewhere").mkdir()
    target, link = saved(tmp_path / "elsewhere", "", "no suffix"), tmp_path / f"link.{suffix}"
    target.chmod(0o640)
    link.symlink_to(target)
    printed("select", saved(tmp_path, survey()), "-q", 2, "--no-held-out", flag, link)
    assert (link.readlink(), mode(target)) == (target, 0o640)
    starts = {"csv": b"\xef\xbb\xbf", "xlsx": b"PK", "parquet": b"PAR1", "svg": b"<?xml"}
    assert target.read_bytes().startswith(starts[suffix])
    assert list(target.parent.iterdir()) == [target]


def test_hard_links_see_the_new_contents(old):
    (other := old.with_name("other.csv")).hardlink_to(old)
    write(old)
    assert other.read_text() == "new"
    assert sorted(old.parent.iterdir()) == [old, other]


def test_a_new_file_has_the_usual_mode_even_behind_a_link(old):
    (link := old.with_name("link.csv")).symlink_to("new.csv")
    write(link)
    assert (mode(link), old.with_name("new.csv").read_text()) == (mode(old), "new")


def test_the_draft_of_a_private_file_is_private_and_the_result_is_dated_now(old):
    old.chmod(0o600)
    os.utime(old, (0, 0))
    with replacing(old) as draft:
        assert mode(draft) == 0o600
    assert old.stat().st_mtime > 0


def test_the_owner_is_kept(old):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(old, 1234, 5678)
    write(old)
    assert (old.stat().st_uid, old.stat().st_gid) == (1234, 5678)


def test_a_read_only_file_is_refused_before_the_work(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != old)  # a mode would not stop root
    assert "-o: " in (message := refusal("select", "absent.csv", "-o", old))
    assert f"Permission denied: '{old}'" in message


def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    with pytest.raises(ValueError, match="is not a file"):
        write(pipe)
    assert pipe.is_fifo()


def test_too_many_rows_for_excel(tmp_path):
    with pytest.raises(ValueError, match="1,048,576 rows"):
        write_table(tmp_path / "long.xlsx", pd.DataFrame({"a": range(1_048_576)}))


# A limit on file sizes fails a write as a full disk does. Each size stops another step.
FULL_DISK = """
import gc, pathlib, resource, sys, pandas
from fastpva._cli.output import write_table
for name, rows, limit in {cases}:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        write_table(pathlib.Path(name), pandas.DataFrame({{"a": range(rows)}}))
    except OSError as error:
        print(error.filename)
    gc.collect()
"""


def test_a_failed_write_is_one_error_and_leaves_the_old_file(tmp_path):
    cases = [("a.xlsx", 3, 100), ("b.xlsx", 3, 2000), ("c.xlsx", 2000, 20_000)]
    cases += [("d.csv", 2000, 100), ("e.parquet", 2000, 100)]
    paths = [saved(tmp_path, "old", name) for name, _, _ in cases]
    code = FULL_DISK.format(cases=[(str(tmp_path / name), *rest) for name, *rest in cases])
    done = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == ([*map(str, paths)], "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * len(paths)


def in_shell(arguments, *values):
    command = ["sh", "-c", f'"$0" -m fastpva {arguments}', sys.executable, *values]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    return done.returncode, done.stdout, done.stderr


def test_closed_output_streams(tmp_path):
    data, out = saved(tmp_path, survey()), tmp_path / "out.csv"
    assert in_shell('select "$1" -q 2 --no-held-out -o "$2" >&-', data, out) == (0, "", "")
    assert len(pd.read_csv(out)) == 2
    assert in_shell("reproduce --replicates 0 2>&-") == (1, "", "")


def test_standard_output_that_cannot_be_written(old):
    message = "fastpva: [Errno 9] Bad file descriptor: 'standard output'\n"
    assert in_shell('--version 1<"$1"', old) == (1, "", message)
