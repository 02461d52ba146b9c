"""Files that are each the transcript of one recording, alone or in a folder."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from earmark import tables
from earmark.errors import BadInput, refuse_all
from earmark.exchange import formats, placing, replies
from earmark.exchange.entries import Entry, Side, scored, without_audio_suffix
from earmark.exchange.segments import Document, Failed, Segment, Unrecognized, in_order, text_of
from earmark.exchange.sides import CHANNELS

log = logging.getLogger(__name__)

SUFFIXES = set(".txt .lab .srt .vtt .sbv .ass .ssa .ttml .dfxp .lrc .textgrid .eaf .nlp .json .tsv .csv".split())
# Subtitles are often named `talk.en.vtt`, `talk.pt-BR.srt` or, by Zoom, `talk.transcript.vtt`.
TAGGED = re.compile(r"^(.+)\.(?:[a-z]{2}(?:-[A-Za-z]+)?|transcript)$")


def read_segments(path: Path) -> list[Segment]:
    """Read a file that is one recording's transcript."""
    return segments_of(_only(path, "reference"))


def from_json(content: object, where: str) -> list[Segment] | None:
    """Read a provider's reply that is already parsed, or return None if it is none."""
    document = replies.read(content, where)
    return None if document is None else segments_of(document)


def name_in(folder: Path, file: Path) -> str:
    """Return a file's path from the folder, which is the same for `a.wav`, `a.txt` and `a.wav.txt`."""
    return without_audio_suffix(file.relative_to(folder).with_name(tables.stem_of(file)).as_posix())


def in_folder(folder: Path, side: Side, is_clip: Callable[[str], bool]) -> list[Document]:
    """Read a folder's files, each named by its path there. One that is no transcript and names no clip is skipped."""
    groups = defaultdict(list)
    for file in tables.files_under(folder, SUFFIXES | formats.UNREAD):
        name = name_in(folder, file)
        if is_clip(name) or tables.stem_of(file).upper() not in {"README", "LICENSE", "LICENCE"}:
            groups[name].append(file)
    documents: list[Document] = []
    problems: list[str] = []
    skipped: list[str] = []
    for name, files in groups.items():
        try:
            document = _best(files, side)
            others = filter(None, [document.name, *document.other_names, *TAGGED.findall(name)])
            documents.append(document._replace(name=name, other_names=tuple(others)))
        except BadInput as error:
            # A text file among references is meant as one, whatever it holds.
            meant = is_clip(name) or (side == "reference" and any(tables.suffix_of(f) == ".txt" for f in files))
            (skipped if isinstance(error, Unrecognized) and not meant else problems).append(str(error))
    refuse_all(problems if documents else problems + skipped)
    if skipped:
        log.warning(
            "%s: skipping %d files that are no clip's transcript. The first: %s", folder, len(skipped), skipped[0]
        )
    return documents


def of_recordings(timed: Sequence[Entry]) -> list[Document]:
    """Return a document for each recording of an STM, a CTM or SegLST. Channels A and B are 1 and 2."""
    recordings: dict[str, list[Entry]] = defaultdict(list)
    for (recording, _), parts in placing.tracks(scored(timed)).items():
        recordings[recording] += parts
    labels = sorted({str(entry.channel).lower() for entry in timed})
    shift = "0" in labels
    numbers = {
        label: int(label) + shift if re.fullmatch("[0-9]{1,2}", label) else CHANNELS.get(label) for label in labels
    }
    return [
        Document(
            parts[0].where,
            in_order(
                Segment(e.text or "", e.speaker, numbers[str(e.channel).lower()], e.start_s, e.end_s) for e in parts
            ),
            parts[0].recording,
        )
        for parts in recordings.values()
    ]


def segments_of(document: Document) -> list[Segment]:
    if document.failure:
        raise Failed(f"{document.where} is the reply of a job that failed ({document.failure}). Transcribe it again.")
    return document.segments or []


def person(segments: list[Segment]) -> str | None:
    """Return the speaker if there is only one, and the label is a name. `Speaker 1` is another person in each file."""
    from earmark.exchange.labels import ANONYMOUS

    voices = {each.speaker for each in segments if each.text}
    voice = voices.pop() if len(voices) == 1 else None
    return voice if voice and not ANONYMOUS.fullmatch(voice) else None


def _best(files: Sequence[Path], side: Side) -> Document:
    """Return the most detailed transcript among files that agree, as the five that Whisper writes do."""
    documents, refusals = [], []
    for file in files:
        try:
            documents.append(_only(file, side))
        except Unrecognized as error:
            refusals.append(error)
    if not documents:
        raise refusals[0]
    first, *others = sorted(documents, key=_detail, reverse=True)
    for other in others:
        if _letters(other) != _letters(first):
            raise BadInput(f"{other.where} and {first.where} are different transcripts of one recording. Keep one.")
    return first


def _only(path: Path, side: Side) -> Document:
    content = formats.read(path, side, one=True)
    if isinstance(content, formats.Listing) and content.kind in {"stm", "ctm", "seglst"}:
        content = of_recordings(content.entries)
    elif isinstance(content, formats.Listing) and len(content.entries) == 1 and content.kind in {"clips", "trn"}:
        (entry,) = content.entries
        if entry.text is not None and entry.clip_id in {tables.stem_of(path), "transcript", "transcription"}:
            content = [Document(str(path), [Segment(entry.text)])]
    if not isinstance(content, list) or len(content) != 1:
        raise Unrecognized(
            f"{path} holds a table, ids or other data, and no transcript of one recording that Earmark reads. "
            "If it lists clips, give it alone. Otherwise save only the words, as plain text."
        )
    return content[0]


def _detail(document: Document) -> list[bool]:
    fields = ("channel", "speaker", "end_s")
    return [any(getattr(each, field) is not None for each in document.segments or []) for field in fields]


def _letters(document: Document) -> str | None:
    return None if document.segments is None else re.sub(r"\W", "", text_of(document.segments))
