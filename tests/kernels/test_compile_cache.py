"""The compile cache saves time when it can, and never stops a run."""

import errno
import importlib.util
import os
import sys

import numba
import pytest
from numba.core import caching, codegen

from fastpva._kernels.compiling.jit import kernel


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Call a kernel as a new process would, and say whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    monkeypatch.setattr(caching.AppDirs, "user_cache_dir", str(tmp_path / "home"))
    source = tmp_path / "halving.py"
    source.write_text("def halve(x):\n    return x / 2\n")

    def run(value=3.0):
        spec = importlib.util.spec_from_file_location("halving", source)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        monkeypatch.setitem(sys.modules, "halving", module)
        halve = kernel(module.halve)
        assert halve(value) == value / 2
        return "loaded" if halve.stats.cache_hits else "compiled"

    return run


def forbid_writing(monkeypatch, *folders):
    """Permissions would not stop root, so Numba's own trial of a folder fails instead."""
    real = caching._CacheLocator.ensure_cache_path

    def trial(locator):
        if locator.get_cache_path().startswith(tuple(map(str, folders))):
            raise PermissionError
        real(locator)

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", trial)


def zeroed_inside(content):
    return content[:400] + bytes(400) + content[800:]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-20], lambda x: bytes(len(x))])
def test_a_damaged_file_is_compiled_again_and_mended(run, tmp_path, suffix, damage):
    run()
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == ["compiled", "loaded"]


def test_damaged_machine_code_is_not_run(run, tmp_path):
    run()
    [path] = tmp_path.rglob("*.nbc")
    path.write_bytes(zeroed_inside(path.read_bytes()))
    assert [run(), run()] == ["compiled", "loaded"]


def test_the_code_of_another_signature_is_not_run(run, tmp_path):
    run(3.5), run(3)
    for_floats, for_integers = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert run(3.5) == "compiled"


def test_the_code_of_another_processor_is_not_run(run, tmp_path, monkeypatch):
    run()
    [ours] = tmp_path.rglob("*.nbc")
    with monkeypatch.context() as patch:
        patch.setattr(codegen.CPUCodegen, "magic_tuple", lambda self: ("other", "model", ""))
        assert run() == "compiled"
    [theirs] = set(tmp_path.rglob("*.nbc")) - {ours}
    ours.write_bytes(theirs.read_bytes())
    assert run() == "compiled"


def test_a_full_disk(run, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", full)
    assert [run(), run()] == ["compiled", "compiled"]


@pytest.mark.parametrize("chosen", [True, False])
def test_a_read_only_cache_is_used(run, tmp_path, monkeypatch, chosen):
    if not chosen:
        monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    run()
    os.utime(tmp_path / "halving.py", (0, 0))  # as copying into an image may
    forbid_writing(monkeypatch, tmp_path)
    assert [run(), run(3), run(3)] == ["loaded", "compiled", "compiled"]


def test_what_a_read_only_cache_lacks_goes_to_the_next_folder(run, tmp_path, monkeypatch):
    run()
    forbid_writing(monkeypatch, tmp_path / "chosen", tmp_path / "__pycache__")
    assert [run(), run(3), run(3)] == ["loaded", "compiled", "loaded"]
    assert len(list((tmp_path / "home").rglob("*.nbc"))) == 1
