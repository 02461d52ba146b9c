"""A user's program, and a user's class, as engines."""

import re
import sys

import pytest
from conftest import REPOSITORY
from providers import KEY

RECOGNIZER = """import os, sys, wave
frames = wave.open(sys.argv[1]).getnframes()
if frames > 5000:
    sys.exit("too long for " + os.environ["SOME_API_KEY"])
print("red\\n", sys.argv[2], sys.argv[3])
"""


def use(bench, engine):
    bench.edit("conf/study/calls.yaml", "{kind: tones, model: model.txt}", engine)
    bench.edit("params.yaml", "[]", "[conditions=clean]")


@pytest.mark.slow
def test_a_command_gets_a_file_and_its_arguments_as_written_and_is_asked_again_when_it_changes(bench, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    (bench.root / "asr.py").write_text(RECOGNIZER)
    command = f"['{sys.executable}', asr.py, '{{input}}', '{{language}}', '$HOME;']"
    use(bench, f"{{kind: command, command: {command}, files: [asr.py]}}")
    bench.stages()
    clips = bench.table("clips")
    assert clips["hypothesis"].to_list() == ["red en $HOME;"] * 5 + [None]
    assert clips["error"][5].endswith("too long for [key]")
    assert sys.executable not in (bench.root / "data/scores/study.json").read_text()
    bench.edit("asr.py", "red", "blue")
    bench.stages()
    assert bench.table("clips")["hypothesis"][0] == "blue en $HOME;"


@pytest.mark.parametrize(
    ("engine", "remedy"),
    [
        ("{kind: command, command: 'asr {input}', revision: 1}", "No shell is used"),
        ("{kind: command, command: [asr, '{input}']}", "Set `revision`"),
        ("{kind: command, command: [asr], revision: 1}", "Put '{input}' in the command"),
        ("{kind: openai-compatible, url: 'http://127.0.0.1/v1', model: m, price: free}", "revision"),
        ("{kind: deepgram, url: 'https://me:word@asr.example.invalid', price: free}", "no password or query"),
        ("{kind: deepgram, key_variable: sk-abc, price: free}", "never the key itself"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_tracked_or_stored_is_refused(bench, earmark, engine, remedy):
    use(bench, engine)
    assert remedy in earmark("stage", "plan", status=2)


def test_a_missing_program_stops_the_run_and_blames_no_clip(bench, earmark):
    use(bench, "{kind: command, command: [no-such-asr, '{input}'], revision: 1}")
    bench.stages("plan", "prepare")
    assert "No program 'no-such-asr'" in earmark("stage", "transcribe", status=1)


def test_the_class_in_the_docs_runs(bench, monkeypatch, tmp_path):
    page = (REPOSITORY / "docs/engines.md").read_text()
    (tmp_path / "my_asr.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text("[earmark.engines]\nmine = my_asr:Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    (bench.root / "words.txt").write_text("red cat one")
    use(bench, "{kind: mine, model: words.txt, files: [words.txt]}")
    bench.stages()
    assert bench.table("clips")["errors"][0] == 0
