import runpy

import pytest
from conftest import REPOSITORY

from earmark.methodologies.detectors import flag

TARGET = "the train leaves from the second platform"
OTHER = "my sister keeps bees in her garden"
CHINESE = "火车从第二站台出发"


@pytest.mark.parametrize(
    ("reference", "hypothesis", "lang"),
    [
        ("see you soon", "see you soon " * 4, "en"),
        (TARGET, "the train " + "leaves " * 9 + "from the second platform", "en"),
        (TARGET, TARGET + " thank you. Thank you.", "en"),
        (TARGET, f"{TARGET} {TARGET}", "en"),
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
        ("for instance they", "for instance they they they", "en"),
        ("no no no", "No, no, no.", "en"),
        ("no " * 12, "No, " * 13, "en"),
        ("谢谢", "谢谢谢谢", "zh"),
    ],
)
def test_what_was_said_raises_no_flag_however_it_is_written(reference, hypothesis, lang):
    assert flag(reference, hypothesis, lang) == (False, False, None)


def test_a_loop_over_silence_is_a_hallucination_too():
    assert flag("", "thank you " * 9, "en") == (True, True, None)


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


def test_the_flags_agree_with_the_labels_of_held_out_calls(shared):
    verdicts = runpy.run_path(str(REPOSITORY / "benchmarks/detectors.py"))["halas"](shared / "text", held_out=True)
    for name, labels, precision, recall in ("loop", 64, 0.88, 0.79), ("either flag", 2560, 0.70, 0.56):
        flagged = [verdict.labelled for verdict in verdicts[name] if verdict.flagged]
        assert sum(verdict.labelled for verdict in verdicts[name]) == labels
        assert sum(flagged) / len(flagged) >= precision
        assert sum(flagged) / labels >= recall
