import json
import sys

import numpy as np
import polars as pl
import pytest
import soundfile
from rich.console import Console

from earmark import turns
from earmark.config.study import load_study
from earmark.meetings.measurement import WhoSpokeWhen
from earmark.meetings.truth import Truth
from earmark.results import rescoring
from earmark.results.result import Result
from earmark.store.answers import with_responses
from earmark.turns import Turn
from earmark.views.ending import ending
from earmark.views.report.document import Document
from earmark.workspace import Workspace

STUDY = """# @package _global_
defaults:
  - /conditions: [clean]
  - _self_
engines:
  ours: {kind: command, command: [PYTHON, ours.py, "{input}"], files: [ours.py], diarize: true}
corpora:
  room: {kind: meetings, path: room, language: en, collar_s: 0.25}
"""
ONE_VOICE = {"segments": [{"speaker": 0, "start": 0, "end": 4, "text": "red cat dog fox"}]}


@pytest.fixture
def room(bench):
    (bench.root / "room").mkdir()
    for at, name in enumerate("ab"):
        soundfile.write(bench.root / f"room/{name}.wav", np.sin(np.arange(64_000) / (5 + at)) / 4, 16_000)
        (bench.root / f"room/{name}.stm").write_text(f"{name} 1 Ann 0 3 red cat dog\n{name} 1 Bob 3 4 fox\n")
    (bench.root / "ours.py").write_text(f"print({json.dumps(ONE_VOICE)!r})")
    (bench.root / "conf/study/calls.yaml").write_text(STUDY.replace("PYTHON", json.dumps(sys.executable)))
    return bench


@pytest.mark.slow
def test_a_command_and_imports_are_scored_and_reported_side_by_side(room, earmark):
    (room.root / "theirs").mkdir()
    (room.root / "theirs/a.rttm").write_text("SPEAKER a 1 0 3 <NA> <NA> x <NA> <NA>\n")
    (room.root / "theirs/b.rttm").write_text("")
    (room.root / "right.stm").write_text("".join(file.read_text() for file in (room.root / "room").glob("*.stm")))
    assert "theirs under clean: 2 of 2 clips" in earmark("import", "theirs", "right.stm")
    room.stages()
    summary, clips, study = room.table("summary"), room.table("clips"), Result.read(room.root / "data/scores").study
    assert summary.select("engine", "wer", "cpwer", "der").rows() == [
        ("ours", 0, 0.5, 1 / 6),
        ("theirs", None, None, 3.5 / 6),
        ("right", 0, 0, 0),
    ]
    page = Document(Result.read(room.root / "data/scores")).markdown("earmark report")
    assert "Diarization error rate (collar 0.25 s on each side, overlap scored)" in page
    assert "| theirs | clean | 58.3 | 58.3 | 0.0 | 0.0 |" in page
    assert "Meetings are the unit of uncertainty" in page
    console = Console(width=120, record=True)
    console.print(*ending(Result.read(room.root / "data/scores")))
    assert "right has the lowest DER, 0.0%." in (shown := console.export_text())
    assert "Meetings are the unit of uncertainty" in shown
    assert "no clip with words" in earmark("compare", "theirs", "right", status=2)
    misread = clips.filter(engine="ours").with_columns(turns=pl.lit("[]"))
    assert rescoring.recollected(with_responses(misread, Workspace.find()), study["engines"])["turns"].equals(
        clips.filter(engine="ours")["turns"]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [("c 1 x 0 1 red", "line 1: Unknown meeting 'c'"), ("a 1 x 500 900 red", "line 1: it starts at 500 s")],
)
def test_an_import_that_does_not_fit_the_meetings_is_refused(room, earmark, line, message):
    (room.root / "theirs.stm").write_text(line)
    assert message in earmark("import", "theirs.stm", status=2)


def test_the_shipped_study_composes(bench):
    assert load_study(bench.root / "conf", "meetings").corpora["mixed"].MEASUREMENT == "meetings"


def test_a_text_without_times_is_refused_where_only_a_part_of_the_meeting_counts(room, earmark):
    (room.root / "room/all.uem").write_text("a 1 0 3\nb 1 0 4\n")
    (room.root / "theirs.tsv").write_text("a\tred cat dog fox\nb\tred cat dog fox\n")
    assert "Only a part of 'a' is scored" in earmark("import", "theirs.tsv", status=2)


def test_only_those_who_speak_in_a_meeting_are_in_it_and_a_server_gets_no_name():
    truth = Truth(origin="annotated", duration_s=2, speech=[Turn("Dora Li", 0, 1)], words=None, enrolled=["Anna"])
    meetings, stored = WhoSpokeWhen(), truth.model_dump_json()
    assert meetings.speakers(stored) == {"Dora Li"}
    heard = turns.stored([Turn("dora li", 0, 1), Turn("Dora Lee", 1, 2)])
    ((said, heard),) = meetings.renamed(
        pl.DataFrame({"truth": [stored], "turns": [heard]}), {"dora li": "(speaker 1)"}
    ).rows()
    assert [turn.speaker for turn in turns.restored(heard)] == ["(speaker 1)", "(speaker 3)"]
    assert Truth.model_validate_json(said).enrolled == ["(speaker 2)"]
