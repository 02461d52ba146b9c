from itertools import permutations
from pathlib import Path

import polars as pl
import pytest
from meeteval.wer.wer.cp import cp_word_error_rate
from reports import score_runs

from earmark import methodologies
from earmark.analysis.comparison import Statistics
from earmark.errors import BadInput
from earmark.meetings import diarization, importing, wording, words
from earmark.meetings.corpus import Meetings
from earmark.meetings.truth import Truth
from earmark.schemas import MATERIAL
from earmark.turns import Turn, stored, text_of

V3, EXACT = methodologies.load("v3", "en"), methodologies.load("exact", "en")
# Ann and Bob both speak from 3 to 4 s: 8 s of speaker time in 7 s of speech.
SAID = [Turn("Ann", 0, 4, "red cat dog fox"), Turn("Bob", 3, 7, "sun hat pen cup")]
PERFECT = [turn._replace(speaker=label) for turn, label in zip(SAID, "xy", strict=True)]


def truth(said=SAID, **settings):
    return Truth(**{"origin": "annotated", "duration_s": 10, "speech": said, "words": said} | settings)


def rows(engine, answers, known=None, condition="clean"):
    """An answer is a text, a list of turns, or None for a failure."""
    known = known or truth()
    return [
        {"engine": engine, "condition": condition, "corpus": "c", "clip_id": f"m{at}", "language": "en"}
        | {"reference": text_of(known.words or []), "truth": known.model_dump_json(), "measurement": "meetings"}
        | {"status": "failed" if answer is None else "answered", "overlapped": False}
        | {"hypothesis": text_of(answer) if isinstance(answer, list) else answer}
        | {"turns": stored(answer) if isinstance(answer, list) else None}
        for at, answer in enumerate(answers)
    ]


def scored(material):
    schema = MATERIAL | dict.fromkeys(["truth", "turns", "measurement"], pl.String)
    return score_runs(pl.DataFrame(material, schema=schema), "v3", Statistics())


def figures(material, *names):
    return scored(material)[0].select(names).rows()


@pytest.fixture(scope="module")
def ami(shared):
    clips = Meetings(kind="meetings", path=str(shared / "audio/meetings/ami"), language="en").read(Path, download=False)
    return {clip.clip_id[:7]: Truth.model_validate_json(clip.truth) for clip in clips}


def spoiled(turns):
    """Late, with three labels, every fourth turn under the next label and every seventh lost."""
    people = sorted({turn.speaker for turn in turns})
    return [
        Turn(f"s{(people.index(who) + (at % 4 == 3)) % 3}", round(start + 0.3, 3), round(end + 0.4, 3), text)
        for at, (who, start, end, text) in enumerate(turns)
        if at % 7 != 6
    ]


# Printed by `md-eval.pl [-1] -c COLLAR -r RTTM -s SPOILED -u UEM` of SCTK 2.4.10.
@pytest.mark.parametrize(
    ("meeting", "collar_s", "skip_overlap", "times", "der"),
    [
        ("EN2002a", 0, False, (61.34, 22.37, 1.95, 8.83), 54.03),
        ("EN2002a", 0.25, False, (32.58, 12.32, 0.6, 3.82), 51.37),
        ("EN2002a", 0.5, False, (17.91, 7.59, 0, 1.99), 53.49),
        ("EN2002a", 0, True, (12.1, 0.3, 1.55, 3.56), 44.73),
        ("EN2002a", 0.25, True, (7.42, 0.05, 0.6, 1.39), 27.54),
        ("ES2003a", 0, False, (28.5, 2.25, 1.44, 4.62), 29.14),
        ("ES2003a", 0.25, False, (22, 0.34, 0.6, 3.11), 18.4),
        ("ES2003a", 0.5, False, (17.55, 0, 0, 2.11), 12.03),
        ("ES2003a", 0, True, (25.67, 0.67, 1.44, 4.46), 25.58),
        ("ES2003a", 0.25, True, (21.53, 0.1, 0.6, 3.11), 17.71),
    ],
)
def test_der_on_ami_is_that_of_md_eval(ami, meeting, collar_s, skip_overlap, times, der):
    known = ami[meeting].model_copy(update={"collar_s": collar_s, "skip_overlap": skip_overlap})
    ours = diarization.times(known, spoiled(known.speech))
    assert ours == pytest.approx(times, abs=0.0051)
    assert 100 * sum(ours[1:]) / ours.scored_s == pytest.approx(der, abs=0.0051)


def distance(said, heard):
    row = list(range(len(heard) + 1))
    for at, word in enumerate(said, start=1):
        above, row = row, [at]
        for place, other in enumerate(heard):
            row.append(min(above[place] + (word != other), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


@pytest.mark.parametrize(("meeting", "size"), [("EN2002a", 93), ("ES2003a", 62)])
def test_cpwer_on_ami_is_the_least_over_every_pairing_and_is_meeteval_s(ami, meeting, size):
    said = ami[meeting].words
    sides = [
        {who: " ".join(turn.text for turn in turns if turn.speaker == who) for who, *_ in turns}
        for turns in (said, spoiled(said))
    ]
    reference, hypothesis = ([text.split() for text in [*side.values(), "", "", ""][:4]] for side in sides)
    least = min(sum(map(distance, reference, order)) for order in permutations(hypothesis))
    assert words.attributed(said, spoiled(said), EXACT) == (least, size)
    assert cp_word_error_rate(*sides).errors == least > 0


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (8, 1, 1, 2)),
        ({"skip_overlap": True}, (6, 0, 1, 2)),
        # Left: Ann from 0.25 to 2.75, both from 3.25 to 3.75, Bob from 4.25 to 6.75, nobody from 7.25.
        ({"collar_s": 0.25}, (6, 0.5, 0.75, 1.75)),
        ({"uem": [(0, 6)]}, (7, 1, 0, 2)),
    ],
)
def test_der_of_a_small_case(settings, expected):
    heard = [Turn("x", 0, 6), Turn("y", 6, 8)]
    assert diarization.times(truth(**settings), heard) == pytest.approx(expected)


def test_speakers_are_paired_before_the_collars_are_cut():
    said = [Turn("Ann", 0, 2), *(Turn("Bob", at, at + 1) for at in (3, 5, 7))]
    heard = [turn._replace(speaker="x") for turn in said]
    assert diarization.times(truth(said, collar_s=0.4), heard).confusion_s == pytest.approx(1.2)


def test_a_label_that_overlaps_itself_counts_once():
    assert diarization.times(truth(), [*PERFECT, Turn("x", 1, 2)]) == (8, 0, 0, 0)


def test_a_word_under_the_wrong_label_is_two_errors_and_a_spare_label_inserts():
    heard = [Turn("y", 0, 3, "red cat dog"), Turn("x", 3, 7, "fox sun hat pen cup"), Turn("z", 8, 9, "and")]
    assert words.attributed(SAID, heard, V3) == (3, 8)


def test_cpwer_reads_each_pair_by_the_methodology():
    said, heard = [Turn("Ann", 0, 1, "at 7:30"), Turn("Bob", 1, 2, "twenty one")], ["at half past seven", "21."]
    assert words.attributed(said, [Turn(text, 0, 1, text) for text in heard], V3).cp_errors == 0
    assert words.attributed(said, [Turn(text, 0, 1, text) for text in heard], EXACT) == (5, 4)


def test_errors_are_parted_by_whether_two_people_speak():
    assert words.parted(truth(), "red cat dog hat pin cup too", V3) == (2, 2, 2, 6)


def test_the_parts_add_up_to_the_wer_on_ami(ami):
    for known in ami.values():
        heard = text_of(spoiled(known.words)).replace("stuff", "21 things")
        parts = words.parted(known, heard, V3)
        assert (parts[0] + parts[2], parts[1] + parts[3]) == V3.count(text_of(known.words), heard)[:2]


def test_each_engine_gets_only_the_figures_that_it_can_have():
    material = rows("plain", ["red cat dog fox"]) + rows("deaf", [[]]) + rows("labels", [PERFECT])
    material += rows("diarizer", [[Turn("x", 0, 4)]])
    assert figures(material, "wer", "wer_failures_as_deletions", "der", "cpwer") == [
        (0.5, 0.5, None, None),
        (1, 1, 1, 1),
        (0, 0, 0, 0),
        (None, None, 0.5, None),
    ]


def test_a_corpus_without_words_has_no_wer_and_no_invented_words():
    names = "wer", "errors", "cpwer", "invented_words", "hallucinations", "der"
    assert figures(rows("e", [PERFECT], truth(words=None)), *names) == [(None, None, None, None, None, 0)]


def test_names_count_only_from_an_engine_that_gives_them():
    known = truth(enrolled=["Ann", "Bob"])
    material = rows("names", [[Turn("ann", 0, 6), Turn("x", 6, 7)]], known) + rows("letters", [PERFECT], known)
    material += rows("swapped", [[Turn("Bob", 0, 3), Turn("Ann", 4, 7)]], known)
    assert figures(material, "named_right", "named_wrong", "der") == [
        (0.5, 1 / 3, 0.375),
        (None, None, 0),
        (0, 1, 0.25),
    ]


@pytest.mark.parametrize(
    ("count", "change"), [(6, (0.5, 1 / 32, "clearly worse")), (5, (0.5, None, "too few meetings"))]
)
def test_the_change_is_paired_over_meetings(count, change):
    material = rows("e", [PERFECT] * count) + rows("e", [PERFECT[:1]] * count, condition="noisy")
    for name in ("der", "cpwer"):
        assert figures(material, *(f"{name}_{end}" for end in ("delta", "p_value", "verdict")))[1] == change


def test_another_engine_s_failure_changes_no_paired_change():
    material = rows("e", [PERFECT] * 6) + rows("e", [PERFECT[:1]] * 5 + [[]], condition="noisy")
    material += rows("other", [PERFECT] * 5 + [None])
    assert figures(material, "der_delta", "der_verdict")[1] == (pytest.approx(3.5 / 6), "clearly worse")


def test_meetings_that_agree_give_no_interval_without_width():
    material = rows("e", [PERFECT] * 6) + rows("e", [PERFECT[:1]] * 6, condition="noisy")
    clean, noisy = figures(material, "der_high", "der_delta_low", "der_delta_high")
    # No error in 12 turns allows a rate of 1 - 0.025 ** (1 / 12).
    assert (clean[0], *noisy[1:]) == pytest.approx((0.2646, 0.2354, 0.7646), abs=1e-4)


def test_a_verdict_that_does_not_survive_the_correction_is_marked():
    material = rows("e", [PERFECT] * 6) + rows("e", [PERFECT[:1]] * 6, condition="noisy")
    der = next(wording.blocks(scored(material + rows("e", [PERFECT] * 6, condition="quiet"))[0]))
    assert der.columns["verdict"](der.rows[1]) == "clearly worse (may be chance)"


def test_turns_in_milliseconds_give_no_der():
    summary, _ = scored(rows("e", [[Turn("x", 0, 4000), Turn("y", 3000, 7000)]]))
    assert summary["der"].to_list() == [None]
    assert "No DER for e: most turns start after" in " ".join(wording.notes(summary))


def test_an_imported_transcript_without_words_is_silence_if_the_system_writes_words(tmp_path):
    (tmp_path / "a.stm").write_text("a 1 x 0 4 red cat\n")
    (tmp_path / "b.stm").write_text("b 1 x 0 10\n")
    answers = importing.importer([tmp_path])("theirs", dict.fromkeys("ab", truth().model_dump_json()))["theirs"]
    assert answers == {"a": [Turn("x", 0, 4, "red cat")], "b": []}


def test_a_failed_meeting_changes_no_other_engines_figure():
    assert figures(rows("a", [PERFECT, []]) + rows("b", [PERFECT, None]), "clips", "der") == [(2, 0.5), (0, None)]


def test_words_outside_the_uem_are_not_held_against_a_system():
    material = rows("e", [[*PERFECT, Turn("x", 8, 9, "good bye")]], truth(uem=[(0, 7.5)]))
    assert figures(material, "wer", "cpwer", "der") == [(0, 0, 0)]


def test_scored_clips_score_again_alone_but_not_with_a_text_that_has_no_speakers():
    summary, clips = scored(rows("e", [PERFECT[:1]], truth(collar_s=0.25)))
    assert score_runs(clips, "v3", Statistics())[0].equals(summary)
    with pytest.raises(BadInput, match="does not say who spoke"):
        score_runs(clips.with_columns(reference=pl.lit("red")), "v3", Statistics())


def test_time_within_a_vocal_noise_is_not_scored():
    assert diarization.times(truth(noises=[(5, 7)]), PERFECT[:1]) == (6, 2, 0, 0)


def test_a_diarized_reply_is_imported_as_turns_and_a_failed_one_is_unanswered(tmp_path):
    (tmp_path / "a.json").write_text('{"segments": [{"speaker": "x", "start": 0, "end": 4, "text": "red cat"}]}')
    (tmp_path / "b.json").write_text('{"error": "timeout"}')
    truths = dict.fromkeys("abc", truth().model_dump_json())
    assert importing.importer([tmp_path])("theirs", truths) == {"theirs": {"a": [Turn("x", 0, 4, "red cat")]}}
    (tmp_path / "c.txt").write_text("red cat")
    with pytest.raises(BadInput, match=r"c\.txt does not say who spoke when"):
        importing.importer([tmp_path])("theirs", truths)
