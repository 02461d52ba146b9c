"""Errors in time: DER as NIST's md-eval counts it, and the naming of enrolled speakers."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate

from earmark.meetings.truth import Span, Truth, gaps, overlaps, spans_by_speaker
from earmark.schemas import speaker_key
from earmark.turns import Turn


class Times(NamedTuple):
    """Speaker time: a second in which two people speak counts twice."""

    scored_s: float
    missed_s: float
    false_alarm_s: float
    confusion_s: float


class Names(NamedTuple):
    enrolled_s: float  # spoken by enrolled people
    named_s: float  # labelled with an enrolled name
    named_right_s: float


def times(truth: Truth, heard: list[Turn]) -> Times:
    reference, hypothesis = _annotation(truth.speech, "said {}".format), _annotation(heard, "heard {}".format)
    # md-eval pairs speakers before it takes out collars and overlap. pyannote's DER would pair them after.
    mapping = DiarizationErrorRate().optimal_mapping(reference, hypothesis, uem=_timeline(_evaluated(truth)))
    parts = _compared(reference, hypothesis.rename_labels(mapping), truth)
    return Times(parts["total"], parts["missed detection"], parts["false alarm"], parts["confusion"])


def names(truth: Truth, heard: list[Turn]) -> Names:
    enrolled = set(map(speaker_key, truth.enrolled))
    reference, hypothesis = (
        _annotation((turn for turn in turns if speaker_key(turn.speaker) in enrolled), speaker_key)
        for turns in (truth.speech, heard)
    )
    parts = _compared(reference, hypothesis, truth)
    return Names(parts["total"], parts["correct"] + parts["confusion"] + parts["false alarm"], parts["correct"])


def _evaluated(truth: Truth) -> list[Span]:
    return truth.uem or [(0, truth.duration_s)]


def _compared(reference: Annotation, hypothesis: Annotation, truth: Truth) -> dict[str, float]:
    """Compare the scored spans. Collars are cut here, since merging turns hides boundaries that md-eval collars."""
    unscored = [(at - truth.collar_s, at + truth.collar_s) for turn in truth.speech for at in turn[1:3]]
    unscored += truth.noises
    unscored += gaps(_evaluated(truth), truth.duration_s) + (overlaps(truth.speech) if truth.skip_overlap else [])
    scored = _timeline(gaps(unscored, truth.duration_s))
    return dict(IdentificationErrorRate().compute_components(reference, hypothesis, uem=scored))


def _timeline(spans: Iterable[Span]) -> Timeline:
    return Timeline([Segment(*span) for span in spans])


def _annotation(turns: Iterable[Turn], label: Callable[[str], str]) -> Annotation:
    """Build an annotation with each speaker's turns merged, since pyannote counts a self-overlap twice."""
    annotation = Annotation()
    for speaker, spans in spans_by_speaker(turns, label).items():
        for span in spans:
            annotation[Segment(*span), speaker] = speaker
    return annotation
