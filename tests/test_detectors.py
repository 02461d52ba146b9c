import csv
import gzip
import hashlib
import random
import runpy

import polars as pl
import pytest
from conftest import REPOSITORY

from earmark import methodologies
from earmark.analysis import flags
from earmark.errors import BadInput
from earmark.methodologies import alignment, entities
from earmark.methodologies.detectors import detect, flag, places
from earmark.scoring.clips import score_clips

TARGET = "the train leaves from the second platform"
OTHER = "my sister keeps bees in her garden"
CHINESE = "火车从第二站台出发"
LOOP, INVENTION = "and so on " * 9, "thanks for watching"


def speech(words):
    """Made-up words, none of which repeats or begins the next."""
    rng = random.Random(0)
    return ["".join(rng.choices("bcdfgklmnprstvz", k=6)) for _ in range(words)]


def with_added(words, added):
    return " ".join(f"{added[at]} {word}" if at in added else word for at, word in enumerate(words))


def events(reference, hypothesis):
    return detect(reference, hypothesis, "en")[1]


def scored(pairs, **options):
    rows = pl.DataFrame(pairs, {"reference": pl.String, "hypothesis": pl.String}, orient="row").with_columns(
        language=pl.lit("en"), second_voice_text=pl.lit(None, pl.String), overlapped=False, speaker=None
    )
    return score_clips(rows, methodologies.resolve("v3"), (), **options)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "lang"),
    [
        ("see you soon", "see you soon " * 4, "en"),
        (TARGET, "the train " + "leaves " * 9 + "from the second platform", "en"),
        (TARGET, TARGET + " thank you. Thank you. Thank you.", "en"),
        (TARGET, f"{TARGET} {TARGET} {TARGET}", "en"),
        (TARGET, TARGET + " bye" * 4, "en"),
        (TARGET, TARGET + " uh" * 40, "en"),
        (TARGET, TARGET + " and so on" * 400, "en"),
        ("no no no", "no " * 11, "en"),
        ("поезд уходит", "поезд уходит" + " продолжение следует" * 3, "ru"),
        (CHINESE, CHINESE + "谢谢观看" * 3, "zh"),
        ("สวัสดีครับ", "สวัสดีครับ" + "ขอบคุณครับ" * 5, "th"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_repetition_that_nobody_said_is_a_loop_only(reference, hypothesis, lang):
    assert flag(reference, hypothesis, lang) == (True, False, None)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "lang"),
    [
        ("", "You", "en"),
        ("", "Um.", "en"),
        ("[silence]", "Thanks.", "en"),
        ("[silence]", "Um.", "en"),
        ("[inaudible]", "Thank you.", "en"),
        (TARGET, "Thank you. " + TARGET, "en"),
        ("good morning", "Bye.", "en"),
        (TARGET, "bye bye the big jug mug", "en"),
        (TARGET, "the train leaves thanks for the watching from the second platform", "en"),
        ("the train leaves [music] from the platform", "the train leaves thanks for watching from the platform", "en"),
        (TARGET, TARGET + " thank you for watching", "en"),
        (TARGET, TARGET + " thanks", "en"),
        (TARGET, "welcome back everyone " + TARGET, "en"),
        (TARGET, "the train leaves as you all know from the second platform", "en"),
        (TARGET, "Bye, guys.", "en"),
        ("yes", "see you next time", "en"),
        ("поезд уходит", "Поезд уходит. Продолжение следует", "ru"),
        ("le train part", "le train part merci d'avoir regardé", "fr"),
        (CHINESE, CHINESE + "谢谢观看", "zh"),
    ],
)
def test_words_that_nobody_said_are_a_hallucination(reference, hypothesis, lang):
    assert flag(reference, hypothesis, lang) == (False, True, None)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "lang"),
    [
        (TARGET, TARGET, "en"),
        (TARGET, "", "en"),
        ("", "...", "en"),
        # Misheard.
        ("yes", "guess", "en"),
        ("good morning", "thank you", "en"),
        ("recognize speech today", "wreck nice peach to day", "en"),
        ("gas gas gas", "Gus, Gus, Gus.", "en"),
        ("no no no", "oh oh oh", "en"),
        ("你好", "泥壕", "zh"),
        (CHINESE, CHINESE + "了", "zh"),
        ("up", "off", "en"),
        ("we also installed bipolar ionisation there", "we often fall that's by fernery ione his latians there", "en"),
        # Speech that the reference marks as not written down.
        ("[inaudible]", "Um.", "en"),
        ("[inaudible]", "So", "en"),
        ("allow your signal to [inaudible] again", "allow your signal to reach our equipment again", "en"),
        ("allow your signal to <crosstalk>", "allow your signal to reach our equipment", "en"),
        ("поезд [неразборчиво] уходит", "поезд со второй платформы уходит", "ru"),
        # Spelled another way.
        ("in 1984", "in nineteen eighty four", "en"),
        ("it costs $4.50", "it costs four dollars and fifty cents", "en"),
        ("five " * 10, "5 " * 10, "en"),
        ("call 5555555555", "call" + " five" * 10, "en"),
        ("she came nevertheless", "she came never the less", "en"),
        ("в 1984", "в тысяча девятьсот восемьдесят четвёртом", "ru"),
        ("en 1984", "en mille neuf cent quatre-vingt-quatre", "fr"),
        ("mille neuf cent quatre-vingt-quatre", "1984", "fr"),
        # Hesitations, stutters and real repetition.
        (TARGET, f"um, uh, um, {TARGET}, um, uh", "en"),
        ("um", "uh", "en"),
        (TARGET, "the train the train the train leaves from the second platform", "en"),
        (TARGET, "the train leaves from the second pl- plat- platform", "en"),
        (TARGET, "the train leaves from the second well leaves from the second platform", "en"),
        ("for instance they", "for instance they they they", "en"),
        ("no no no", "No, no, no.", "en"),
        ("no " * 12, "No, " * 13, "en"),
        ("谢谢", "谢谢谢谢", "zh"),
    ],
)
def test_what_was_said_raises_no_flag_however_it_is_written(reference, hypothesis, lang):
    assert flag(reference, hypothesis, lang) == (False, False, None)


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [(TARGET, TARGET + " thank you. Thank you."), ("thank you", "Thank you. Thank you."), (TARGET, f"{TARGET} " * 2)],
)
def test_a_phrase_written_twice_is_a_hallucination_and_no_loop(reference, hypothesis):
    assert flag(reference, hypothesis, "en") == (False, True, None)


def test_a_loop_over_silence_is_a_hallucination_too():
    assert detect("", "thank you " * 9, "en") == ((True, True, None), (1, 1))


def test_each_loop_and_invention_of_a_long_call_is_one_event():
    said = speech(5000)
    added = {10: INVENTION, 999: LOOP, 1000: "bye " * 9, 2000: INVENTION, 2500: "uh " * 30, 3000: LOOP, 4990: OTHER}
    assert detect(" ".join(said), with_added(said, added), "en") == ((True, True, None), (3, 3))


def test_a_whole_earnings_call_with_only_ordinary_errors_is_no_hallucination(shared):
    def text(folder):
        with gzip.open(shared / f"text/earnings21-eval10/{folder}/4366893.nlp.gz", "rt", encoding="utf-8") as file:
            return " ".join([line.split("|")[0] for line in file][1:]).replace("<", "[").replace(">", "]")

    assert flag(text("transcripts/nlp_references"), text("output/google"), "en") == (False, False, None)


def test_a_call_has_the_same_events_whole_and_in_pieces():
    said = speech(3000)
    added = dict.fromkeys(range(40, 3000, 300), INVENTION) | dict.fromkeys(range(170, 3000, 600), LOOP)
    heard = [with_added([word], {0: added[at]} if at in added else {}) for at, word in enumerate(said)]
    pieces = [events(" ".join(said[at : at + 75]), " ".join(heard[at : at + 75])) for at in range(0, 3000, 75)]
    assert events(" ".join(said), " ".join(heard)) == tuple(map(sum, zip(*pieces, strict=True))) == (5, 10)


def test_a_real_repetition_excuses_no_loop_elsewhere_in_the_call():
    said = [*["no"] * 12, *speech(200)]
    assert events(" ".join(said), with_added(said, {150: "the " * 12})) == (1, 0)


def test_a_long_clip_needs_two_added_words_at_its_end():
    said = " ".join(speech(75))
    assert [events(said, f"{said} {end}") for end in ("twenty", "thank you")] == [(0, 0), (0, 1)]


def test_windows_line_up_again_after_a_passage_that_the_engine_skipped():
    said = speech(12_000)
    heard = with_added([*said[:1500], *said[6000:]], {1000: INVENTION, 7000: INVENTION}).split()
    found = [place.whole for place in places.find(said, heard)]
    assert found == [(1000, 1000, 1000, 1003), (1500, 6000, 1503, 1503), (11_500, 11_500, 7003, 7006)]


def test_a_long_pair_is_aligned_in_small_windows(monkeypatch):
    cells, align = [], alignment.align
    monkeypatch.setattr(alignment, "align", lambda *pair: cells.append(len(pair[0]) * len(pair[1])) or align(*pair))
    said = speech(20_000)
    assert len(places.find(said, with_added(said, dict.fromkeys(range(50, 20_000, 100), "well")).split())) == 200
    assert max(cells) <= 2000 * 2200


def test_a_phrase_repeated_20_000_times_is_one_loop():
    assert events(TARGET, f"{TARGET} {'and so ' * 20_000}") == (1, 0)


def test_clips_hold_their_events_unless_unanswered_or_counted_by_version_1():
    pairs = [(TARGET, f"welcome back everyone {TARGET} {LOOP}"), (TARGET, None)]
    names = "loop", "hallucination", "loop_events", "hallucination_events", "detectors"
    assert scored(pairs).select(names).rows() == [(True, True, 1, 1, 2), (None, None, None, None, 2)]
    assert scored(pairs, detectors_version=1).select(names).row(0) == (True, False, None, None, 1)


def test_an_unknown_version_is_refused():
    with pytest.raises(BadInput, match="lacks version 99 of the detectors"):
        scored([(TARGET, TARGET)], detectors_version=99)


def test_a_stop_iteration_in_scoring_is_raised_and_drops_no_clip(monkeypatch):
    monkeypatch.setattr(entities, "judge", lambda *_, **__: next(iter(())))
    with pytest.raises(StopIteration):
        scored([(TARGET, OTHER)])


@pytest.mark.parametrize("method", ["sign-flip", "clip-bootstrap"])
def test_the_rate_tells_apart_engines_that_invent_in_every_call(method):
    said = speech(500)
    rare, often = (
        flags.figures(scored([(" ".join(said), with_added(said, dict.fromkeys(at, INVENTION)))] * 8), method)
        for at in ([50], range(50, 500, 50))
    )
    names = "hallucinations", "hallucination_events", "hallucination_per_1000_words", "loop_per_1000_words"
    assert [[run[name] for name in names] for run in (rare, often)] == [[8, 8, 2, 0], [8, 72, 18, 0]]
    assert rare["hallucination_per_1000_words_high"] < often["hallucination_per_1000_words_low"]
    # No event in 4,000 words allows a rate of 1 - 0.025 ** (1 / 4000) for each word.
    assert rare["loop_per_1000_words_high"] == pytest.approx(0.9218, abs=1e-4)


def test_events_that_were_not_counted_have_no_total_and_no_rate():
    pairs = [(TARGET, f"{TARGET} {LOOP}")]
    old = scored(pairs, detectors_version=1)
    for clips in old, pl.concat([old, scored([(TARGET, TARGET)])]):
        found = flags.figures(clips, "sign-flip")
        assert (found["loops"], found["loop_events"], found["loop_per_1000_words"]) == (1, None, None)
        assert found.keys() == flags.SCHEMA.keys()


def test_clips_without_words_have_events_but_no_rate():
    found = flags.figures(scored([("", "Thanks.")]), "sign-flip")
    assert (found["hallucination_events"], found["hallucination_per_1000_words"]) == (1, None)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        (TARGET, TARGET + " thank you. Thank you.", (True, False, None)),
        ("", "thank you " * 9, (True, True, None)),
        (TARGET, f"welcome back everyone {TARGET} {LOOP}", (True, False, None)),
        ("[inaudible]", "Um.", (False, True, None)),
        ("your signal to [inaudible] again", "your signal to reach our equipment again", (False, True, None)),
        (TARGET, "Thank you. " + TARGET, (False, False, None)),
        ("good morning", "Bye.", (False, False, None)),
    ],
)
def test_version_1_keeps_its_own_rules(reference, hypothesis, expected):
    assert detect(reference, hypothesis, "en", version=1) == (expected, (None, None))


@pytest.mark.slow
def test_version_1_gives_the_first_releases_flags_on_halas(shared):
    with (shared / "text/halas/halas.csv").open(encoding="utf-8", newline="") as file:
        found = [
            tuple(detect(row["corrected_reference_text"], row[name], "en", version=1)[0])
            for row in csv.DictReader(file)
            for name in row
            if name.endswith("_prediction")
        ]
    assert hashlib.sha256(repr(found).encode()).hexdigest()[:16] == "ccc34f76acb43f01"


def test_one_place_flags_a_long_transcript():
    words = [first + second + third for first in OTHER.split() for second in TARGET.split() for third in "bcdfg"] * 60
    said, start, end = (" ".join(part) for part in (words, words[:7000], words[7000:]))
    assert flag(said, f"{start} a {end}", "en") == (False, False, None)
    assert flag(said, f"{start} thanks for watching {end}", "en") == (False, True, None)
    assert flag(said, f"{start} {'and so ' * 500} {end}", "en") == (True, False, None)


@pytest.mark.parametrize(
    ("hypothesis", "fires"),
    [
        (OTHER, True),
        ("my sister keeps bees", True),
        ("my sister keeps", False),
        ("the train leaves from the second platform my sister keeps bees", False),
        (TARGET, False),
        ("", False),
    ],
)
def test_the_second_voice_rule_needs_closeness_and_half_the_words(hypothesis, fires):
    assert flag(TARGET, hypothesis, "en", OTHER, overlapped=True).second_voice is fires


def test_a_second_voice_that_is_in_the_audio_is_no_hallucination():
    assert flag(TARGET, f"{TARGET} {OTHER}", "en", OTHER).hallucination
    assert not flag(TARGET, f"{TARGET} {OTHER}", "en", OTHER, overlapped=True).hallucination
    assert not flag(TARGET, f"{TARGET} mice is terribly peas", "en", OTHER, overlapped=True).hallucination


@pytest.mark.slow
def test_the_flags_agree_with_the_labels_of_held_out_calls(shared):
    verdicts = runpy.run_path(str(REPOSITORY / "benchmarks/detectors.py"))["halas"](shared / "text", held_out=True)
    for name, labels, precision, recall in ("loop", 64, 0.90, 0.65), ("either flag", 2560, 0.70, 0.60):
        flagged = [verdict.labelled for verdict in verdicts[name] if verdict.flagged]
        assert sum(verdict.labelled for verdict in verdicts[name]) == labels
        assert sum(flagged) / len(flagged) >= precision
        assert sum(flagged) / labels >= recall
