"""The guide to short forms, run as it is written."""

import re
import shlex
from pathlib import Path

import pandas as pd

from fastpva._cli.main import main

GUIDE = Path(__file__).parents[2] / "docs" / "short-form.md"


def test_the_guide_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    blocks = re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names, scores, output = {}, [], ""
    for language, text in blocks:
        if language == "python":
            exec(text, names)
        elif language == "sh":
            main(shlex.split(text.replace("\\\n", " "))[1:])
            output = "".join(capsys.readouterr())
        elif language == "text" and names:
            assert text in output
        if (written := Path("scores.csv")).exists():
            output += written.read_text(encoding="utf-8-sig")
            scores.append(pd.read_csv(written))
            written.unlink()
    from_command, from_python = scores
    assert from_command.shape == (800, 6)
    pd.testing.assert_frame_equal(from_command, from_python)
    assert "Agreeable" in Path("report.html").read_text(encoding="utf-8")
