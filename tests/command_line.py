"""Runs the command line in this process, on a small survey that the tests save in many ways."""

import contextlib
import io
import json
import shlex

import numpy as np
import pandas as pd

import fastpva
from fastpva._cli.main import main

from .helpers import assert_close, factor_data

ITEMS = ["q1", "q2", "q3", "q4", "q5"]


def survey(rows=60):
    """Five items from 1 to 5, and one measurement."""
    x = factor_data(np.random.default_rng(3), rows, 6)
    frame = pd.DataFrame(np.digitize(x[:, :5], [-1.1, -0.4, 0.4, 1.1]) + 1, columns=ITEMS)
    return frame.assign(Größe=np.round(1700 + 90 * x[:, 5], 2))


def saved(folder, content, name="data.csv"):
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def _call(arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        return main([str(argument) for argument in arguments]), out.getvalue(), err.getvalue()


def printed(*arguments):
    status, out, err = _call(arguments)
    assert (status, err) == (0, "")
    return out


def as_json(*arguments):
    return json.loads(printed(*arguments, "--json"))


def refusal(*arguments):
    status, out, err = _call(arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    return err


def stop(*arguments):
    """The list of doubts, and the flags that the command below it adds."""
    status, out, err = _call(arguments)
    *listing, command = err.splitlines()
    given, pasted = ["fastpva", *map(str, arguments)], shlex.split(command)
    assert (status, out, pasted[: len(given)]) == (1, "", given)
    return "\n".join(listing), pasted[len(given) :]


def choices(*arguments):
    """The flags of each choice that a stop offers, where its command settles nothing."""
    listing, added = stop(*arguments)
    lines = [line.partition("You may choose: ")[2] for line in listing.splitlines()]
    assert added == []
    return [shlex.split(line) for line in lines if line]


def outcome(*arguments):
    """The status, and all that was printed."""
    status, out, err = _call(arguments)
    return status, out + err


def assert_reads_as(path, expected, *flags):
    """Pearson's correlations change with any value that is misread."""
    found = as_json("correlate", path, "--method", "pearson", *flags)
    assert found["names"] == list(expected.columns)
    assert found["rows"] == len(expected)
    assert_close(found["matrix"], fastpva.correlation(expected, "pearson").matrix, 1e-12)
    return found


def assert_second_try(path, expected, *flags):
    """The first try stops, and the command that it prints reads the file right."""
    listing, added = stop("correlate", path, *flags)
    assert_reads_as(path, expected, *flags, *added)
    return listing
