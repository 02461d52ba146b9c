import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from test_pipeline import wait_until

from earmark import programs
from earmark.conditions.base import Scene
from earmark.errors import Absent, BadInput, EarmarkError
from earmark.io.processes import is_alive
from earmark.settings import build

HALVE = """
import array, sys, wave
with wave.open(sys.argv[1]) as given, wave.open(sys.argv[2].removeprefix("--out="), "w") as made:
    made.setparams(given.getparams())
    made.writeframes(array.array("h", [each // 2 for each in array.array("h", given.readframes(-1))]))
"""


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    (tmp_path / "conf").mkdir()
    (tmp_path / "params.yaml").touch()
    monkeypatch.chdir(tmp_path / "conf")
    (tmp_path / "my filter.py").write_text(HALVE)
    return tmp_path / "my filter.py"


def command(name="my filter.py", *more, **settings):
    arguments = [sys.executable, name, "{input}", "--out={output}", *more]
    return build("conditions", {"kind": "command", "command": arguments, "files": [name]} | settings, "mine")


def render(condition, rate_hz=16_000):
    return condition.render(Scene(np.array([0.5, -0.25, 0]), np.random.default_rng(0), None, {}, rate_hz)).samples


@pytest.mark.parametrize("rate_hz", [8_000, 48_000])
def test_the_clip_becomes_what_the_command_writes(rate_hz):
    assert render(command(), rate_hz).tolist() == [0.25, -0.125, 0]


def test_arguments_arrive_as_written_and_the_command_runs_in_the_workspace(script, tmp_path):
    script.write_text(HALVE + "open('seen', 'w').write(sys.argv[3])")
    render(command(script.name, "$HOME; *.py {other}"))
    assert (tmp_path / "seen").read_text() == "$HOME; *.py {other}"


def test_the_identity_follows_files_revision_and_arguments_but_not_where_the_files_lie(script, tmp_path):
    first = command().identity()
    (tmp_path / "moved.py").write_text(HALVE)
    assert command("moved.py", timeout_s=5, baseline="other").identity() == first
    assert sys.executable not in str(first)
    assert command(revision=1).identity() not in (first, command(revision=2).identity())
    assert command(script.name, "--strong").identity() != first
    script.write_text(HALVE + "# changed")
    assert command().identity() != first


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"command": "denoise {input} {output}"}, "Write a list of arguments"),
        ({"command": ["denoise", {"input": None}, {"output": None}]}, "Put quotes around"),
        ({"command": ["denoise", "{input}"]}, "Put '{input}' and '{output}' in the command"),
        ({"files": []}, "Set `revision`"),
        ({"files": ["weights.bin"]}, r"No file at .*weights\.bin"),
    ],
)
def test_an_incomplete_command_is_refused(settings, remedy):
    with pytest.raises(BadInput, match=remedy):
        command(**settings).identity()


def test_a_missing_program_is_found_out_before_any_work():
    with pytest.raises(Absent, match="No program 'no-such-denoiser'"):
        command(command=["no-such-denoiser", "{input}", "{output}"]).recordings(Path, download=False)


@pytest.mark.parametrize(
    ("code", "timeout_s", "message"),
    [
        ("raise SystemExit('no weights')", 60, "(?s)ended with status 1.*no weights"),
        ("pass", 60, "left no audio"),
        ("import time; time.sleep(60)", 0.2, "took over 0.2 s for one clip. Raise timeout_s"),
    ],
)
def test_a_failing_command_stops_the_run_and_says_why(script, code, timeout_s, message):
    script.write_text(code)
    with pytest.raises(EarmarkError, match=message):
        render(command(timeout_s=timeout_s))


@pytest.mark.slow
@pytest.mark.parametrize(("first", "then"), [("", "wait"), ("", "exit"), ("set -m;", "wait")])
def test_a_timeout_also_ends_the_program_behind_a_shell_script(tmp_path, first, then):
    """It would otherwise hold its memory or its GPU, and slow down the clips that follow."""
    with pytest.raises(EarmarkError, match="took over 1 s"):
        programs.run(["bash", "-c", f"{first} sleep 600 & echo $! > pid; {then}"], {}, tmp_path.joinpath, 1)
    wait_until(lambda: not is_alive(int((tmp_path / "pid").read_text())))


@pytest.mark.slow
def test_a_study_renders_again_when_the_script_changes_and_not_before(bench):
    (bench.root / "halve.py").write_text(HALVE)
    settings = {
        "kind": "command",
        "command": [sys.executable, "halve.py", "{input}", "{output}"],
        "files": ["halve.py"],
    }
    bench.edit("conf/study/calls.yaml", "engines:", f"conditions:\n  mine: {json.dumps(settings)}\nengines:")

    def hashes():
        bench.stages("plan", "prepare")
        renders = pl.read_parquet((bench.root / "data/renders/current.parquet").read_bytes())
        return set(renders.filter(condition="mine")["audio_sha256"])

    first = hashes()
    assert (len(first), hashes()) == (6, first)
    bench.edit("halve.py", "// 2", "// 4")
    assert not hashes() & first
