"""A user's program, and a user's class, as engines."""

import asyncio
import json
import re
import sys

import pytest
from conftest import REPOSITORY
from providers import KEY
from providers.calling import call, engine

from earmark.engines.own import Own
from earmark.runners.tasks import Outcome, answered, attempt, rechecked

RECOGNIZER = """import os, sys, wave
frames = wave.open(sys.argv[1]).getnframes()
if frames > 5000:
    sys.exit("too long for " + os.environ["SOME_API_KEY"])
print("red\\n", sys.argv[2], sys.argv[3])
"""


def use(bench, entry):
    bench.edit("conf/study/calls.yaml", "{kind: tones, model: model.txt}", entry)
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
    ("entry", "remedy"),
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
def test_what_cannot_be_tracked_or_stored_is_refused(bench, earmark, entry, remedy):
    use(bench, entry)
    assert remedy in earmark("stage", "plan", status=2)


def test_a_class_loses_colours_and_times_but_no_word_before_a_carriage_return():
    assert Own.text("[00:00.000 --> 00:02.000] \x1b[31mred\x1b[0m\rcat") == "red cat"


def command(**settings):
    return engine(kind="command", command=["sh", "-c", "cat printed", "{input}"], revision="1", **settings)


def asked(ours, printed, folder):
    async def run():
        async with ours.connect(folder.joinpath) as ask:
            return await ask(call())

    (folder / "printed").write_bytes(printed)
    return answered(ours, asyncio.run(run()), 1)


@pytest.mark.parametrize(
    ("printed", "text"),
    [
        (b"\x1b[38;5;71m red\x1b[0m\x1b[38;5;196m c\x1b[0m\x1b[38;5;71mat\x1b[0m\n", "red cat"),
        (b"\x1b[31m\xe7\x8c\x1b[0m\x1b[32m\xab\x1b[0m", "猫"),  # a colour changes inside the character
        (b"\n[00:00:00.000 --> 00:00:02.000]  \x1b[2m red\x1b[0m\n[00:02.000 --> 00:03.000] cat\n", "red cat"),
        (b"\x1b]0;a title\x07\x1b[?25l\x1b[1mred\x1b(B\x1b[m\x1b[K \x1b]8;;file:a\x1b\\cat\x1b[?25h", "red cat"),
        (b"\x1b[H\x1b[2J10%\r100%\r\x1b[Kred\r\ncap\x1b[2K\rcat\r\x1b[0m\r\n", "red cat"),
        (b"loading\x1b[1G\x1b[32mred cat\r", "red cat"),
        (b"loading\r\x1b[K\n", ""),
        (b"[0.00s -> 2.00s] red[2.00s -> 13.50s] cat\n", "red cat"),
        (b"[noise] at 10:30 --> 11:00, [31m", "[noise] at 10:30 --> 11:00, [31m"),
    ],
)
def test_a_commands_transcript_is_the_speech_that_a_terminal_would_show(tmp_path, printed, text):
    outcome = asked(command(), printed, tmp_path)
    assert (outcome.error, outcome.transcript) == (None, text)


def test_colours_in_and_around_speaker_turns_are_no_words(tmp_path):
    printed = b'\x1b[1m{\x1b[0m"segments": [{"speaker": "A", "start": 0, "end": 1, "text": "\\u001b[31mred"}]}'
    outcome = asked(ours := command(diarize=True), printed, tmp_path)
    assert outcome.transcript == "red"
    assert json.loads(ours.collected_turns(outcome.response, in_pieces=False))[0]["text"] == "red"


@pytest.mark.parametrize("printed", ["10%\n\x1b[1A\x1b[2Kred cat", "|\b/\bred cat"])
def test_output_that_is_redrawn_fails_its_clip_even_if_it_was_stored_as_an_answer(printed):
    stored = attempt(command(), "key", Outcome(json.dumps(printed)), 1)
    assert "print progress to stderr" in rechecked(command(), stored, in_pieces=False).error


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
