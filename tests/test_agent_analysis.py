import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from click.testing import CliRunner
from reports import result_of, score_runs
from rich.console import Console
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from earmark.agents import listening, measurement, wording
from earmark.agents.analyzing import analyze
from earmark.agents.recording import Event, Recording, Turn
from earmark.analysis.comparison import Statistics
from earmark.audio import decode, resample, rms
from earmark.cli import earmark
from earmark.engines.base import Local
from earmark.errors import BadInput
from earmark.schemas import MATERIAL
from earmark.views.ending import ending
from earmark.views.report import folder
from earmark.views.report.document import Document
from earmark.views.terminal import study_tables

RATE = 16_000
DEMO = Path(wording.__file__).parents[1] / "presets/demo"
CHROMIUM = shutil.which("chromium")


def near(ms):
    return pytest.approx(ms, abs=15)


def tones(spans, seconds, hz=440):
    samples = np.zeros(round(seconds * RATE))
    for start, end in spans:
        at = np.arange(round(start * RATE), round(end * RATE))
        samples[at] = 0.2 * np.sin(2 * np.pi * hz * at / RATE)
    return samples


def call(turns, replies, events=(), ending="done", seconds=8):
    """`replies` gives each reply's sounds. Its audio arrives at once, unless `events` say otherwise."""
    events = list(events)
    for name, spans in replies.items():
        start, length = spans[0][0], spans[-1][1] - spans[0][0]
        if not any((event.type, event.reply) == ("audio", name) for event in events):
            events.append(Event(start, "audio", name, length))
        events.append(Event(start, "played", name, length))
    caller = tones([span for turn in turns for span in turn.sounds], seconds, 300)
    agent = tones([span for spans in replies.values() for span in spans], seconds)
    return Recording(RATE, *((side * 32767).astype(np.int16) for side in (caller, agent)), turns, events, ending)


def measured(*arguments, lang="en", own=None, **options):
    return measurement.measure(call(*arguments, **options), lang, own)["turns"]


def said(reply, text, at_s=0):
    return Event(at_s, "said", reply, text=text)


ASKS = [Turn("speech", [(0.5, 1.5)])]
FILLED = {"a": [(2.0, 2.4)], "b": [(3.2, 4.5)]}


def test_a_filler_is_the_first_sound_and_not_the_answer():
    events = [said("a", "Okay, one moment please."), said("b", "We open at nine."), Event(1.8, "end-of-turn")]
    (turn,) = measured(ASKS, FILLED, events)
    assert (turn["first_sound_ms"], turn["answer_ms"], turn["end_of_turn_ms"]) == (near(500), near(1700), 300)


@pytest.mark.parametrize(
    ("lang", "filler"), [("ru", "Секундочку…"), ("ro", "O clipa, va rog"), ("nl", "Even kijken"), ("en", "Ummmm")]
)
def test_fillers_are_known_in_four_languages(lang, filler):
    assert measured(ASKS, FILLED, [said("a", filler), said("b", "9")], lang=lang)[0]["answer_ms"] == near(1700)


def test_a_language_without_lists_has_no_answer_time_until_the_user_gives_them():
    events = [said("a", "Einen Augenblick"), said("b", "Um neun")]
    assert measured(ASKS, FILLED, events, lang="de")[0]["answer_ms"] is None
    assert measured(ASKS, FILLED, events, lang="de", own={"fillers": ["einen Augenblick"]})[0]["answer_ms"] == near(
        1700
    )


def test_a_filler_within_one_transcript_is_told_apart_only_by_when_it_was_written_or_by_a_listener():
    one, whole = {"a": [(2.0, 2.4), (3.2, 4.5)]}, "Let me check. We open at nine."
    heard = [Event(2.0, "heard", duration_s=0.4, text=""), Event(3.2, "heard", duration_s=1.3, text="We open at 9")]
    assert measured(ASKS, one, [said("a", whole, 2)])[0]["answer_ms"] is None
    assert measured(ASKS, one, [said("a", "Let me check.", 2), said("a", whole, 3.1)])[0]["answer_ms"] == near(1700)
    assert measured(ASKS, one, [said("a", whole, 2), *heard])[0]["answer_ms"] == near(1700)


def test_a_hiss_on_the_line_is_no_reply():
    mute = call(ASKS, {}, ending="never-answered")
    mute.agent[2 * RATE :] = np.random.default_rng(0).normal(0, 50, 6 * RATE)
    assert measurement.measure(mute, "en")["turns"][0]["outcome"] == "never-answered"


PAUSING = [Turn("speech", [(0.2, 0.6), (0.9, 1.3), (2.2, 3.0)])]


@pytest.mark.parametrize("onset", [1.9, 2.4])
def test_a_cut_in_belongs_to_the_pause_before_it_and_has_no_wait(onset):
    (turn,) = measured(PAUSING, {"a": [(onset, 4)]})
    assert turn["pauses"] == [{"pause_ms": 300, "cut_in": False}, {"pause_ms": 900, "cut_in": True}]
    assert (turn["outcome"], turn["first_sound_ms"]) == ("cut-in", None)


def test_a_slow_reply_to_half_a_sentence_is_not_a_quick_one():
    (turn,) = measured(PAUSING, {"a": [(3.1, 4)]}, [Event(1.8, "end-of-turn")])
    assert (turn["first_sound_ms"], turn["pauses"][1]["cut_in"]) == (None, True)


def test_an_agent_that_yields_after_cutting_in_is_timed_on_its_next_reply():
    (turn,) = measured(PAUSING, {"a": [(1.9, 2.4)], "b": [(3.6, 5)]})
    assert (turn["first_sound_ms"], turn["pauses"][1]["cut_in"]) == (near(600), True)


BREAKS_IN = [*ASKS, Turn("interruption", [(3.0, 4.0)])]
TEN_WORDS = said("a", "we open at nine and close at five on weekdays")
CLEARED = [Event(2, "audio", "a", 3.5), Event(3.4, "cleared", "a", 2.1), TEN_WORDS]


def test_an_interruption_gives_the_time_to_fall_silent_and_the_words_never_played():
    turn = measured(BREAKS_IN, {"a": [(2, 3.4)], "b": [(4.5, 5)]}, CLEARED)[1]
    assert (turn["stop_ms"], turn["first_sound_ms"]) == (near(400), near(500))
    assert (turn["unplayed_words"], turn["transcript_words"]) == (6, 10)


def test_an_agent_that_shortens_its_transcript_remembers_nothing_unplayed():
    turn = measured(BREAKS_IN, {"a": [(2, 3.4)]}, [*CLEARED, said("a", "we open at nine", 3.5)])[1]
    assert (turn["unplayed_words"], turn["transcript_words"]) == (0, 4)


def test_unplayed_words_of_audio_that_was_never_sent_need_a_listener():
    paced = [Event(2, "audio", "a", 1.2), Event(3.2, "audio", "a", 0.2), TEN_WORDS]
    heard = Event(2, "heard", duration_s=1.4, text="We opened at nine")
    assert measured(BREAKS_IN, {"a": [(2, 3.4)]}, paced)[1]["unplayed_words"] is None
    assert measured(BREAKS_IN, {"a": [(2, 3.4)]}, [*paced, heard])[1]["unplayed_words"] == 6


def test_a_reply_that_was_ending_anyway_is_no_quick_stop():
    assert measured(BREAKS_IN, {"a": [(2, 3.1)]})[1]["stop_ms"] is None


def test_a_pause_between_sentences_is_no_stop():
    turn = measured(BREAKS_IN, {"a": [(2, 3.2), (3.7, 6)]})[1]
    assert (turn["stop_ms"], turn["outcome"]) == (near(3000), "talked-through")


@pytest.mark.parametrize(("end", "events", "stopped"), [(3.4, CLEARED, True), (6, [], False), (3.4, [], None)])
def test_a_backchannel_stops_an_agent_only_if_its_reply_was_cut_short(end, events, stopped):
    assert measured([*ASKS, Turn("backchannel", [(3.0, 3.3)])], {"a": [(2, end)]}, events)[1]["stopped_it"] is stopped


@pytest.mark.parametrize(
    ("lang", "reply", "verdict"),
    [
        ("en", "Sorry, I didn’t catch that.", "asked again"),
        ("en", "Your table is booked.", "carried on"),
        ("ru", "Повторите, пожалуйста.", "asked again"),
        ("ro", "Nu am inţeles.", "asked again"),
        ("nl", "Kunt u dat herhalen?", "asked again"),
        ("de", "Wie bitte?", "unknown"),
        ("en", "", "unknown"),
    ],
)
def test_only_the_reply_to_the_second_unintelligible_turn_is_judged(lang, reply, verdict):
    turns = [Turn("unintelligible", [(0.5, 1)]), Turn("unintelligible", [(3, 4)])]
    found = measured(turns, {"a": [(1.5, 2)], "b": [(4.5, 5)]}, [said("a", "Pardon?"), said("b", reply)], lang=lang)
    assert [turn["second_miss"] for turn in found] == [None, verdict]


def test_values_are_read_back_in_any_wording_and_order():
    turn = Turn("read-back", [(0.5, 1.5)], "Book June 9 at 7:30 for $42.50, and call 555-0142")
    reply = said("a", "That is forty two dollars and fifteen cents, at half past seven on the ninth of June.")
    found = {each["kind"]: each["verdict"] for each in measured([turn], {"a": [(2, 3)]}, [reply])[0]["read_back"]}
    assert found == {"date": "right", "time": "right", "price": "wrong", "phone": "omitted"}


def test_a_listener_hears_each_stretch_of_the_agent():
    class Counting(Local):
        def weights(self, locate, *, download): ...

        def load(self, locate, threads):
            return lambda request: f"{len(request.samples) / request.rate_hz:.1f}"

        @classmethod
        def text(cls, response):
            return response

    events = listening.heard(call(ASKS, FILLED), Counting(kind="counting"), "en", Path)
    assert [(round(event.at_s, 1), event.text) for event in events] == [(2.0, "0.6"), (3.2, "1.5")]


def scored(calls):
    """Each of `calls` is an agent, a clip, a recording and further columns."""
    fixed = {"condition": "clean", "corpus": "calls", "reference": "", "hypothesis": "", "status": "answered"}
    fixed |= {"language": "en", "overlapped": False, "measurement": "agents", "lag_ms": 1.0, "site": "here"}
    rows = [
        fixed | {"engine": agent, "clip_id": str(clip), "response": json.dumps(recording.response())} | more
        for agent, clip, recording, more in calls
    ]
    rows = pl.concat([MATERIAL.to_frame(), pl.DataFrame(rows)], how="diagonal_relaxed")
    nothing = dict.fromkeys(["error", "mode", "reply_ms"], pl.lit(None, pl.String)) | {"reply_ms": pl.lit(None, float)}
    key = pl.col("engine") + pl.col("clip_id")
    summary, clips = score_runs(rows.with_columns(**nothing, key=key), "v1", Statistics())
    return summary, clips.join(rows.select("corpus", "condition", "response", key=key), ["corpus", "condition", "key"])


def waiting(seconds):
    return call(ASKS, {"a": [(1.5 + seconds, 3)]}, seconds=3.5)


def test_an_agent_that_seldom_answers_does_not_look_quick():
    mute = call(ASKS, {}, ending="never-answered")
    run = scored([("a", 0, waiting(0.2), {}), ("a", 1, mute, {}), ("a", 2, mute, {})])[0].row(0, named=True)
    assert (run["never_answered"], run["first_sound_ms_n"], run["first_sound_ms_p50"]) == (2, 3, None)
    assert run["wer"] is run["cut_in_share"] is run["ask_again_share"] is None


def test_an_agent_that_never_stops_is_counted_and_has_no_time_to_fall_silent():
    run = scored([("a", 0, call(BREAKS_IN, {"a": [(2, 8)]}, ending="never-stopped"), {})])[0].row(0, named=True)
    assert (run["never_stopped"], run["stop_ms_n"], run["stop_ms_p50"]) == (1, 1, None)


def test_times_of_a_late_client_or_another_machine_are_counted_and_left_out():
    others = [{}, {}, {"lag_ms": 80.0}, {"site": "there"}]
    run = scored([("a", at, waiting(1 if more else 0.4), more) for at, more in enumerate(others)])[0].row(0, named=True)
    assert (run["calls_late"], run["calls_elsewhere"], run["first_sound_ms_p95"]) == (1, 1, near(400))


def test_a_turn_that_goes_unanswered_under_a_condition_counts_as_its_whole_wait():
    noisy, mute = {"condition": "noisy"}, call(ASKS, {}, ending="never-answered", seconds=4)
    calls = [
        ("a", 0, waiting(0.5), {}),
        ("a", 1, waiting(0.5), {}),
        ("a", 0, waiting(0.3), noisy),
        ("a", 1, mute, noisy),
    ]
    run = scored(calls)[0].row(1, named=True)
    assert (run["baseline"], run["wait_delta_ms"], run["wait_delta_ms_low"]) == ("clean", near(900), None)


@pytest.fixture(scope="module")
def subject():
    calls = []
    for at in range(7):
        eager = call(PAUSING, {"a": [(1.7, 2.4)], "b": [(3.4 + at / 50, 5)]}, [said("b", "<b>Nine</b>")], seconds=6)
        patient = call(PAUSING, {"a": [(4.1 + at / 25, 5.5)]}, [said("a", "At nine")], seconds=6)
        calls += [("eager", at, eager, {}), ("patient", at, patient, {})]
    study = {
        "name": "trade",
        "statistics": Statistics().model_dump(),
        "corpora": {"calls": {}},
        "conditions": {"clean": {}},
    }
    return result_of(*scored(calls), **study)


FINDING = "Against eager, patient replies later and cuts in less, for these speakers only."


def test_the_terminal_pairs_cutting_in_with_waiting(subject):
    console = Console(width=300, record=True)
    console.print(*study_tables(subject))
    shown = " ".join(console.export_text().split())
    assert "7 7/14, 50% [23, 77] 0 0" in shown
    assert "7 -50 [-73, -27] 14 replies later and cuts in less" in shown


def test_a_run_of_calls_ends_with_their_finding_and_no_wer(subject):
    console = Console(width=300, record=True)
    console.print(*ending(subject))
    shown = console.export_text()
    assert FINDING in shown
    assert "7/14, 50% [23, 77]" in shown
    assert "WER" not in shown
    assert len(shown.splitlines()) <= 20


def test_a_report_of_calls_states_their_finding_and_holds_no_wer_and_no_unasked_audio(subject, tmp_path):
    folder.write(Document(subject), tmp_path, "earmark report", None)
    page, markdown = ((tmp_path / name).read_text() for name in ("report.html", "report.md"))
    assert FINDING in page
    assert FINDING in markdown
    assert not any(part in page + markdown for part in ("WER", "data:audio", "<b>Nine"))
    assert "and no recordings" in page


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
@pytest.mark.slow
def test_a_click_on_a_timeline_plays_the_call_from_there(subject, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    (tmp_path / "report.html").write_text(Document(subject).html("earmark report", tmp_path), encoding="utf-8")
    with playwright.sync_playwright() as driver:
        page, errors = (
            driver.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 375, "height": 700}),
            [],
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.get_by_text("contains the sound of 14 calls").bounding_box()["y"] < 700
        assert page.get_by_text(FINDING).bounding_box()["y"] < 700
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.locator(".timeline").first.click()
        page.locator(".timeline b").first.wait_for()
        assert 2.9 < page.locator("audio").first.evaluate("audio => audio.currentTime") < 6.2
        assert not errors


def test_a_study_of_calls_and_clips_keeps_each_in_its_own_sections(subject):
    words = {"corpus": "read", "measurement": None, "response": None, "reference": "a b", "hypothesis": "a c"}
    summary, clips = scored([("eager", 0, waiting(0.4), {}), ("eager", 0, waiting(0.4), words)])
    study = subject.study | {"corpora": {"calls": {}, "read": {}}}
    page = Document(result_of(summary, clips, **study)).html("earmark report")
    assert all(part in page for part in ("eager has a WER of 50.0%", "All 1 answer", "makes a finished caller wait"))


@pytest.mark.slow
def test_wer_alone_loads_no_agent_code():
    code = "import sys, earmark.cli, earmark.views.report.folder; sys.exit('earmark.agents' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def written(path, *channels, rate=RATE):
    soundfile.write(path, resample(np.column_stack(channels), RATE, rate), rate)
    return path


@pytest.fixture(scope="module")
def spoken():
    """Speech cut at loud samples, with replies 400 and 1,200 ms after the caller."""
    sides = np.zeros((2, 14 * RATE))
    for number, (side, start_s) in enumerate([(0, 1), (1, 3.4), (0, 6.5), (1, 9.7)], 1):
        speech = decode(DEMO / f"0{number}.flac")
        loud = minimum_filter1d(maximum_filter1d(abs(speech), 160), 1600) > rms(speech) / 2
        first = np.flatnonzero(loud[: -2 * RATE] & loud[2 * RATE :])[0]
        piece = speech[first : first + 2 * RATE]
        sides[side, round(start_s * RATE) :][: 2 * RATE] = piece * 0.05 / rms(piece)
    return sides


def hiss(db):
    return np.random.default_rng(0).normal(0, 0.05 / 10 ** (db / 20), (2, 14 * RATE))


CHANGES = {
    "clean": lambda sides: sides,
    "20 dB": lambda sides: sides + hiss(20),
    "10 dB": lambda sides: sides + hiss(10),
    "padded noise": lambda sides: np.pad(sides + hiss(20), ((0, 0), (2 * RATE, 0))),
    "quiet caller": lambda sides: sides * [[0.03], [1]],
    "echo": lambda sides: [sides[0] + 0.25 * np.roll(sides[1], 2000), sides[1]],
    "echo and noise": lambda sides: np.array([sides[0] + 0.25 * np.roll(sides[1], 2000), sides[1]]) + hiss(25),
    "sidetone": lambda sides: [sides[0], sides[1] + 0.1 * sides[0]],
}


@pytest.mark.parametrize(("change", "rate"), [*((change, RATE) for change in CHANGES), ("20 dB", 8000)])
def test_a_recorded_call_gives_its_gaps_within_30_ms(spoken, tmp_path, change, rate):
    turns = analyze(written(tmp_path / "call.wav", *CHANGES[change](spoken), rate=rate), None, None)["turns"]
    assert [turn["first_sound_ms"] for turn in turns] == pytest.approx([400, 1200], abs=30)


@pytest.mark.parametrize("echo", [0, 0.1])
def test_a_greeting_a_pause_a_backchannel_and_a_goodbye_are_no_replies(tmp_path, echo):
    caller = tones([(2, 3), (3.6, 4), (5.5, 5.8), (8, 9.5), (13, 13.5)], 14, 120)
    agent = tones([(0.2, 1.2), (4.7, 6), (6.3, 8.3), (9.8, 12)], 14)
    path = written(tmp_path / "call.wav", caller + echo * np.roll(agent, 1600), agent)
    result = CliRunner().invoke(earmark, ["agent", "analyze", str(path), "--json"])
    found = json.loads(result.stdout)
    assert [turn["first_sound_ms"] for turn in found["turns"]] == [near(700), near(300)]
    assert (found["summary"]["stop_ms_p50"], found["summary"]["never_answered"]) == (near(300), 0)
    assert found["summary"]["cut_in_share"] is found["summary"]["answer_ms_p50"] is None


def test_quick_replies_to_short_turns_are_no_echo(tmp_path):
    caller, agent = tones([(1, 1.4), (3, 3.4)], 5), tones([(1.5, 1.9), (3.5, 3.9)], 5)
    turns = analyze(written(tmp_path / "call.wav", caller, agent), None, None)["turns"]
    assert [turn["first_sound_ms"] for turn in turns] == [near(100), near(100)]


def test_swapped_channels_are_pointed_out_and_can_be_swapped_back(spoken, tmp_path):
    path = written(tmp_path / "call.wav", *spoken[::-1])
    assert "the channels are swapped: add --swap" in CliRunner().invoke(earmark, ["agent", "analyze", str(path)]).stderr
    assert len(analyze(path, None, None, swap=True)["turns"]) == 2


@pytest.mark.parametrize(("gains", "message"), [([1], "is mono"), ([1, 0.5], "the same sound"), ([0, 0], "is silent")])
def test_a_file_without_two_sides_is_refused(spoken, tmp_path, gains, message):
    with pytest.raises(BadInput, match=message):
        analyze(written(tmp_path / "call.wav", *(gain * spoken[0] for gain in gains)), None, None)


def test_a_silence_of_300_ms_parts_two_sounds():
    assert len(measurement.measure(call(ASKS, {"a": [(2, 3), (3.3, 5)]}), "en")["agent"]) == 2


def test_an_agent_that_pauses_and_goes_on_has_talked_through():
    turn = measured([*ASKS, Turn("interruption", [(3, 6)])], {"a": [(2, 3.4), (4.2, 7)]})[1]
    assert (turn["outcome"], turn["stop_ms"]) == ("talked-through", near(4000))


def test_a_courtesy_is_the_answer_only_when_nothing_follows():
    assert measured(ASKS, FILLED, [said("a", "Got it."), said("b", "At nine.")])[0]["answer_ms"] == near(1700)
    assert measured(ASKS, {"a": [(2, 2.4)]}, [said("a", "Sure.")])[0]["answer_ms"] == near(500)


def analyzed(folder, caller, agent, seconds):
    soundfile.write(folder / "call.wav", np.column_stack([tones(caller, seconds, 300), tones(agent, seconds)]), RATE)
    return json.loads(CliRunner().invoke(earmark, ["agent", "analyze", str(folder / "call.wav"), "--json"]).stdout)


def test_an_agent_that_dies_while_the_caller_keeps_asking_has_not_answered(tmp_path):
    found = analyzed(tmp_path, [(0.5, 1.5), (4, 5), (8, 9), (12, 13)], [(2, 3)], 14)
    assert found["summary"]["never_answered"] == 1
    assert "spoke again after a silence of 2 s or more at 8.0 s" in found["notes"][0]


def test_a_short_yes_between_two_replies_is_a_turn(tmp_path):
    found = analyzed(tmp_path, [(0.5, 1.5), (4.1, 4.35)], [(2, 4), (4.6, 6)], 7)
    assert [turn["first_sound_ms"] for turn in found["turns"]] == [near(500), near(250)]


def fading(start, end, tail_s, seconds=6):
    """A voice whose last `tail_s` is 22 dB quieter, as the end of a word can be."""
    voice = np.random.default_rng(1).normal(0, 0.1, seconds * RATE)
    at = np.arange(len(voice)) / RATE
    return voice * ((at >= start) & (at < end)) * np.where(at < end - tail_s, 1, 0.08)


def chatter(level, seconds=6):
    """Noise that swells and fades three times a second."""
    at = np.arange(seconds * RATE) / RATE
    return np.random.default_rng(2).normal(0, level, len(at)) * (1 + 0.8 * np.sin(2 * np.pi * 3 * at))


def found_in(folder, caller, agent):
    return analyze(written(folder / "call.wav", caller, agent), None, None)


def test_a_clean_wait_is_stated_with_its_uncertainty(spoken, tmp_path):
    path = written(tmp_path / "call.wav", *spoken)
    assert [turn["uncertainty_ms"] for turn in analyze(path, None, None)["turns"]] == [15, 15]
    assert "± ms" in CliRunner().invoke(earmark, ["agent", "analyze", str(path)]).stdout


@pytest.mark.parametrize("noise_level", [0.01, 0.02])
def test_a_wait_whose_start_is_lost_in_noise_is_counted_and_in_no_percentile(tmp_path, noise_level):
    found = found_in(tmp_path, fading(1, 3, 0.4) + chatter(noise_level), fading(3.5, 5, 0))
    (turn,), summary = found["turns"], found["summary"]
    assert (turn["first_sound_ms"], turn["outcome"]) == (None, "untimed")
    assert turn["first_sound_ms_low"] < 500 < turn["first_sound_ms_high"]
    assert (summary["first_sound_unknown"], summary["first_sound_ms_n"], summary["first_sound_ms_p50"]) == (1, 0, None)


def test_waits_in_a_cafe_lie_within_their_uncertainty(spoken, shared, tmp_path):
    noise = decode(shared / "audio/noise/cafe/restaurant_stephan.flac")[: 14 * RATE]
    noise *= 0.005 / rms(noise)
    turns = found_in(tmp_path, spoken[0] + noise, spoken[1] + noise[::-1])["turns"]
    for turn, true_ms in zip(turns, (400, 1200), strict=True):
        assert abs(turn["first_sound_ms"] - true_ms) <= turn["uncertainty_ms"]


def test_an_agent_that_noise_may_cover_is_not_said_to_have_never_answered(tmp_path):
    summary = found_in(tmp_path, fading(0.2, 0.8, 0), 0.1 * fading(1.3, 3, 0) + chatter(0.03))["summary"]
    assert (summary["never_answered"], summary["first_sound_unknown"]) == (0, 1)


def test_a_reply_that_may_have_begun_before_the_caller_s_end_is_neither_quick_nor_a_cut_in(tmp_path):
    found = found_in(tmp_path, fading(1, 3, 0.3) + chatter(0.015), fading(2.85, 5, 0))
    assert [turn["outcome"] for turn in found["turns"]] == ["untimed"]


def test_crosstalk_both_ways_is_no_speech(spoken, tmp_path):
    turns = found_in(tmp_path, *(spoken + 0.1 * spoken[::-1]))["turns"]
    assert [turn["first_sound_ms"] for turn in turns] == pytest.approx([400, 1200], abs=30)


def test_a_gap_in_the_noise_does_not_turn_the_noise_into_speech(spoken, tmp_path):
    noise = chatter(0.004, 14)
    noise[: RATE // 2] = 0
    turns = found_in(tmp_path, spoken[0] + noise, spoken[1])["turns"]
    for turn, true_ms in zip(turns, (400, 1200), strict=True):
        assert abs(turn["first_sound_ms"] - true_ms) <= turn["uncertainty_ms"]


def test_a_reply_after_a_prompt_does_not_look_quick_or_leave_the_median_flattering(tmp_path):
    found = analyzed(tmp_path, [(0.5, 1.5), (4, 5), (8, 8.5)], [(2, 3), (8.8, 10)], 11)
    prompted, summary = found["turns"][1], found["summary"]
    assert (prompted["first_sound_ms"], prompted["first_sound_ms_high"]) == (None, pytest.approx(3800, abs=30))
    assert (summary["first_sound_ms_p50"], summary["first_sound_ms_withheld"]) == (None, "p50, p95")


def test_a_live_agent_s_own_background_leaves_its_wait_untimed():
    live = call(ASKS, {"a": [(2, 4)]}, seconds=6)
    live.agent[:] = 32767 * (fading(2, 4, 0.4)[::-1] + chatter(0.025))
    (turn,) = measurement.measure(live, "en")["turns"]
    assert (turn["outcome"], turn["first_sound_ms"]) == ("untimed", None)


def scripted(turns):
    return {"truth": json.dumps({"lines": [{"purpose": "speech", "pauses_ms": []}] * turns, "answer_s": 10})}


def talk(*waits):
    """A call with a turn every 3 s."""
    turns = [Turn("speech", [(3 * at + 0.5, 3 * at + 1)]) for at in range(len(waits))]
    replies = {str(at): [(3 * at + 1 + wait, 3 * at + 2.5)] for at, wait in enumerate(waits)}
    return call(turns, replies, seconds=3 * len(waits))


BROKE = {"status": "failed", "hypothesis": None, "response": None}


def test_the_turns_after_a_failure_count_as_never_answered():
    mute = call(ASKS, {}, ending="never-answered", seconds=2)
    calls = [("a", 0, talk(0.2, 0.2, 0.2), scripted(3)), ("a", 1, mute, scripted(3)), ("a", 2, mute, scripted(3))]
    run = scored(calls)[0].row(0, named=True)
    assert (run["first_sound_ms_p50"], run["first_sound_ms_n"], run["turns_unspoken"]) == (None, 9, 4)


def test_one_agent_s_broken_call_changes_no_figure_of_another():
    calls = [("a", at, talk(wait), scripted(1)) for at, wait in enumerate([0.2, 0.4, 1.2])]
    calls += [("b", at, talk(0.3), scripted(1) | (BROKE if at == 2 else {})) for at in range(3)]
    first, second = scored(calls)[0].rows(named=True)
    assert (first["first_sound_ms_n"], first["first_sound_ms_p50"]) == (3, near(400))
    assert (second["first_sound_unknown"], second["first_sound_ms_p95"]) == (1, None)


def findings(calls):
    return " ".join(wording.findings({"statistics": {}}, *scored(calls), "clean"))


def test_an_agent_does_not_reply_sooner_by_dropping_calls():
    calls = [("a", at, talk(0.5), scripted(1)) for at in range(9)]
    calls += [("b", at, talk(0.3 + at / 100), scripted(1) | (BROKE if at > 6 else {})) for at in range(9)]
    said = findings(calls)
    assert "Against a, b shows no clear difference in the wait" in said
    assert "Calls that broke off: 2." in said


def test_the_finding_is_corrected_for_the_number_of_pairs_and_names_failures_under_any_condition():
    calls = [(agent, at, talk(0.3 + (agent == "b") / 5 + at / 100), {}) for agent in "abc" for at in range(6)]
    said = findings([*calls, ("a", 0, call(ASKS, {}, ending="never-answered", seconds=2), {"condition": "noisy"})])
    assert "replies later" not in said
    assert "a under noisy: Never answered: 1." in said


def test_equal_waits_give_no_interval_without_width():
    calls = [("a", at, talk(0.5), {"condition": each}) for each in ("clean", "noisy") for at in range(6)]
    run = scored(calls)[0].row(1, named=True)
    assert (run["wait_delta_ms_low"], run["wait_delta_ms_high"]) == (-15, 15)
    assert run["first_sound_ms_p50_high"] - run["first_sound_ms_p50_low"] == 30


def test_turns_that_are_alike_within_each_call_count_as_few():
    run = scored([("a", at, talk(*[0.3 + at / 5] * 4), {}) for at in range(4)])[0].row(0, named=True)
    assert (run["first_sound_ms_n"], run["first_sound_ms_p50_low"], run["first_sound_ms_p50_high"]) == (16, None, None)


def test_slow_answers_that_cannot_be_timed_do_not_leave_a_quick_p95():
    plain = call(ASKS, {"a": [(2, 3)]}, [said("a", "At nine.")], seconds=4)
    filled = call(ASKS, {"a": [(2, 6)]}, [said("a", "Let me check. At nine.")])
    run = scored([("a", at, plain if at else filled, {}) for at in range(5)])[0].row(0, named=True)
    assert (run["answer_ms_p50"], run["answer_ms_p95"]) == (near(500), None)
