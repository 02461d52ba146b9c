import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from earmark import audio
from earmark.corpora.demo import FOLDER
from earmark.corpora.layouts import recognize
from earmark.errors import BadInput
from earmark.meetings.truth import Truth, gaps, length_s, overlaps
from earmark.settings import build
from earmark.turns import Turn

RTTM = "SPEAKER a 1 0 2 <NA> <NA> Ann <NA> <NA>\nSPEAKER a 1 1 2 <NA> <NA> Bob <NA> <NA>\n"
STM = "a 1 Ann 0 2 red cat\na 2 Bob 1 3 <o,f> dog fox\n"
SAID = [Turn("Ann", 0, 2, "red cat"), Turn("Bob", 1, 3, "dog fox")]
SEGLST = json.dumps(
    [{"session_id": "a.wav", "speaker": s, "start_time": str(a), "end_time": b, "words": w} for s, a, b, w in SAID]
)


@pytest.fixture
def read(tmp_path):
    def clips(files=None, **settings):
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
            soundfile.write(tmp_path / "a.wav", np.full(64_000, 0.25), 16_000)
        where = {} if "source" in settings else {"kind": "meetings", "path": "."}
        corpus = build("corpora", {"kind": "mixed-meetings", "language": "en"} | where | settings, "test")
        return corpus.read(tmp_path.joinpath, download=False)

    return clips


def truth_of(clip):
    return Truth.model_validate_json(clip.truth)


@pytest.mark.parametrize("files", [{"a.stm": STM}, {"all.seglst.json": SEGLST}, {"a.stm": STM, "a.rttm": RTTM}])
def test_each_format_gives_the_same_meeting(read, tmp_path, files):
    (clip,) = read(files)
    assert (clip.reference, truth_of(clip).words) == ("red cat dog fox", SAID)
    assert truth_of(clip).speech == [Turn("Ann", 0, 2), Turn("Bob", 1, 3)]
    assert recognize(tmp_path, "en")["kind"] == "meetings"


def test_what_a_uem_leaves_out_is_neither_heard_nor_in_the_reference(read):
    (clip,) = read({"a.stm": STM, "a.uem": "a 1 1 2\n"})
    samples = clip.samples(16_000)
    assert (clip.reference, len(samples), samples[:16_000].max(), samples[16_000:].min()) == (
        "cat dog",
        32_000,
        0,
        0.25,
    )


def test_an_ignored_segment_is_not_scored(read):
    (clip,) = read({"a.stm": STM + "a 1 gap 3 3.5 ignore_time_segment_in_scoring\n"})
    assert (truth_of(clip).uem, truth_of(clip).words) == ([(0, 3), (3.5, 4)], SAID)


def test_an_stm_without_any_words_gives_turns(read):
    known = truth_of(read({"a.stm": "a 1 Ann 0 2\n"})[0])
    assert (known.speech, known.words) == ([Turn("Ann", 0, 2)], None)


def test_channels_can_be_the_parties(read):
    (clip,) = read({"a.stm": STM.replace("Bob", "Ann")}, parties="channels")
    assert [turn.speaker for turn in truth_of(clip).words] == ["channel-1", "channel-2"]


@pytest.mark.parametrize("crosstalk", [0, 0.1])
def test_without_references_each_channel_gives_its_own_turns(read, tmp_path, crosstalk):
    speech = audio.decode(FOLDER / "01.flac")
    sides = np.column_stack([np.r_[speech, crosstalk * speech], np.r_[crosstalk * speech, speech]])
    soundfile.write(tmp_path / "call.wav", sides, 16_000)
    known, half_s = truth_of(read(parties="channels")[0]), len(speech) / 16_000
    assert {(turn.speaker, turn.start_s + turn.end_s > 2 * half_s) for turn in known.speech} == {
        ("channel-1", False),
        ("channel-2", True),
    }
    assert (known.origin, known.words) == ("detected", None)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.rttm": RTTM.replace("1 2", "1 2,5")}, "a.rttm line 2: '2,5' is no time. Write seconds"),
        ({"a.rttm": RTTM.replace("Bob", "Bob Pop")}, "a.rttm line 2: a name holds a space"),
        ({"a.stm": STM, "a.uem": ""}, "a.uem holds no segment"),
        ({"a.rttm": STM}, "a.rttm line 1: this is no RTTM line"),
        ({"a.rttm": RTTM, "a.uem": "a 1 3 2"}, "a.uem line 1: it ends before it starts"),
        ({"a.rttm": RTTM, "a.uem": "b 1 0 2"}, "a.uem line 1: no reference names b"),
        ({"a.rttm": RTTM, "ours.rttm": RTTM}, "ours.rttm line 1: a is also at"),
        ({"a.json": SEGLST.replace('"end_time": 3, ', "")}, "a.json segment 2: it has no end_time"),
    ],
)
def test_a_bad_line_is_named(read, files, message):
    with pytest.raises(BadInput, match=message):
        read(files)


def test_times_in_milliseconds_are_a_fault(read):
    (clip,) = read({"a.stm": "a 1 Ann 0 2000 red"})
    assert clip.where.endswith("a.stm line 1")
    assert clip.fault.startswith("it ends at 2000 s")


def test_a_misspelt_enrolled_name_is_refused(read):
    with pytest.raises(BadInput, match="Unknown speaker 'Anne'"):
        read({"a.rttm": RTTM}, enrolled=["Anne"])


@pytest.mark.parametrize("overlap", [0, 0.1, 0.3])
def test_mixed_meetings_have_the_chosen_overlap_and_sound_only_in_their_turns(read, overlap):
    clips = read(source={"kind": "demo"}, meetings=3, overlap=overlap)
    for clip in clips:
        known, samples = truth_of(clip), clip.samples(16_000)
        spans = [turn[1:3] for turn in known.speech]
        assert length_s(overlaps(known.speech)) / length_s(spans) == pytest.approx(overlap, abs=1e-4)
        assert not any(samples[round(a * 16_000) : round(b * 16_000)].any() for a, b in gaps(spans, known.duration_s))
        assert all(
            samples[round(a * 16_000) :][:160].any() and samples[: round(b * 16_000)][-160:].any() for a, b in spans
        )
    assert len({turn.text for clip in clips for turn in truth_of(clip).words}) == 18


def test_mixing_follows_its_seed_and_more_meetings_change_none_of_the_first(read):
    settings = {"source": {"kind": "demo"}, "turns": 3}
    (first,) = read(**settings, meetings=1)
    sound = first.audio.read_bytes()
    first.audio.unlink()
    assert read(**settings, meetings=2)[0] == first
    assert first.audio.read_bytes() == sound != read(**settings, meetings=1, seed=1)[0].audio.read_bytes()
    with pytest.raises(BadInput, match="make 6 meetings of 3 speakers and 3 turns, not 7"):
        read(**settings, meetings=7)


@pytest.mark.slow
def test_an_ordinary_corpus_is_recognized_without_loading_this_package():
    program = (
        "import sys; from earmark.corpora import demo, layouts; layouts.recognize(demo.FOLDER, 'en');"
        "sys.exit('earmark.meetings' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


VTT = "WEBVTT\n\n00:00.000 --> 00:02.000\n<v Ann>red cat</v>\n\n00:01.000 --> 00:03.000\n<v Bob>dog fox</v>\n"


def test_a_vtt_with_voices_gives_a_meeting_its_speakers(read, tmp_path):
    (clip,) = read({"a.vtt": VTT + "\n00:03.000 --> 00:04.000\n[music]\n"})
    assert truth_of(clip).words == SAID
    assert recognize(tmp_path, "en")["kind"] == "meetings"
    with pytest.raises(BadInput, match="'and so', at 3 s, has no speaker"):
        read({"a.vtt": VTT + "\n00:03.000 --> 00:04.000\nand so\n"})


def test_subtitles_and_replies_beside_an_stm_change_nothing(read):
    reply = json.dumps({"segments": [{"speaker": "x", "start": 0, "end": 1, "text": "no"}]})
    assert truth_of(read({"a.stm": STM, "a.vtt": VTT.replace("red", "blue"), "a.json": reply})[0]).words == SAID


def test_a_laugh_is_left_out_of_der_up_to_the_nearest_word_or_turn_and_is_still_heard(read):
    noises = "LEXEME a 1 2 0.2 dog lex Bob <NA>\nNON-LEX a 1 2.4 0.3 <NA> laugh Bob <NA>\n"
    (clip,) = read({"a.rttm": RTTM + noises})
    assert (truth_of(clip).noises, truth_of(clip).uem, len(truth_of(clip).speech)) == ([(2.2, 3)], None, 2)
