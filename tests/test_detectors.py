import pytest

from earmark.methodologies.detectors import flag

TARGET = "the train leaves from the second platform"
OTHER = "my sister keeps bees in her garden"


@pytest.mark.parametrize(
    ("reference", "hypothesis", "loop", "hallucination"),
    [
        (TARGET, TARGET, False, False),
        (TARGET, "", False, False),
        ("see you soon", "see you soon " * 4, True, False),
        ("no " * 12, "No, " * 13, False, False),
        ("five " * 10, "5 " * 10, False, False),
        (TARGET, TARGET + " thank you for watching", False, True),
        ("", "You", False, True),
        ("[silence]", "Thanks.", False, True),
        ("yes", "guess", False, False),
        ("in nineteen eighty four", "in 1984", False, False),
    ],
)
def test_loops_and_hallucinations(reference, hypothesis, loop, hallucination):
    assert flag(reference, hypothesis, "en") == (loop, hallucination, None)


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
