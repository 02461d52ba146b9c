"""Hypotheses with speakers and times that were made elsewhere."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from earmark.corpora.base import visible
from earmark.corpora.files import folded
from earmark.errors import BadInput, unknown
from earmark.exchange.documents import SUFFIXES
from earmark.meetings import formats
from earmark.meetings.truth import Truth
from earmark.scoring.measurement import Importer
from earmark.tables import suffix_of
from earmark.turns import Turn

log = logging.getLogger(__name__)

Answers = dict[str, list[Turn]]
Files = dict[Path, formats.Timed]


def importer(paths: Sequence[Path]) -> Importer | None:
    """Read the files and folders, or return None if one of them does not say who spoke when."""
    read = {}
    for path in paths:
        read[path] = _files_with_turns(path)
        if not read[path]:
            return None
    return partial(_systems, read)


def _files_with_turns(path: Path) -> Files:
    """Read the files at a path that say who spoke when. Of those with one name, a format made for meetings counts."""
    files = visible(path, "*") if path.is_dir() else [path]
    read = {file: timed for file in files if (timed := formats.read(file, "hypothesis")) and timed.kind != "uem"}
    if path.is_dir() and not any(timed.lines or timed.kind != "document" for timed in read.values()):
        return {}
    best: dict[str, Path] = {}
    for file in sorted(read, key=lambda file: (read[file].kind == "document", suffix_of(file) != ".json")):
        best.setdefault(formats.name_of(file), file)
    return {file: timed for file, timed in read.items() if timed.kind != "document" or file in best.values()}


def _systems(read: dict[Path, Files], system: str | None, truths: Mapping[str, str | None]) -> dict[str, Answers]:
    """Each file or folder is one system. If `system` names one, all the paths belong to it."""
    groups: dict[str, Files] = {}
    for path, files in read.items():
        if path.is_dir():
            _refuse_plain_transcripts(path, files, truths)
            name = path.resolve().name
        elif files[path].kind == "document":
            name = path.parent.resolve().name  # the file itself is named after its meeting
        else:
            name = formats.name_of(path)
        groups.setdefault(system or name, {}).update(files)
    return {name: _answers(files, truths) for name, files in groups.items()}


def _refuse_plain_transcripts(folder: Path, read: Files, meetings: Iterable[str]) -> None:
    """Refuse a meeting's only transcript if it has no turns, since the meeting would pass for unanswered."""
    answered = [*map(formats.name_of, read), *(line.recording for timed in read.values() for line in timed.lines)]
    unanswered = set(map(folded, meetings)) - set(map(folded, answered))
    for file in visible(folder, "*"):
        if suffix_of(file) in SUFFIXES and folded(formats.name_of(file)) in unanswered:
            raise BadInput(f"{file} does not say who spoke when, unlike the files beside it. Replace or remove it.")


def _answers(read: Files, truths: Mapping[str, str | None]) -> Answers:
    ids = {folded(clip_id): clip_id for clip_id in truths}
    known = {clip_id: Truth.model_validate_json(truth) for clip_id, truth in truths.items() if truth}
    answers: Answers = {}
    sources: dict[str, Path] = {}
    worded = any(line.spoken and line.turn.text for timed in read.values() for line in timed.lines)
    for file, (kind, lines, _, failed) in read.items():
        if failed:
            log.warning("%s is the reply of a job that failed, so its meeting is unanswered.", file)
            continue
        # A system that writes words heard nobody in a meeting for which it wrote none.
        silent = worded and kind != "rttm" and not any(line.turn.text for line in lines)
        # RTTM has no line for "nobody spoke", so an empty file says it of the meeting that it is named after.
        nobody = [formats.Line(str(file), formats.name_of(file), "1", Turn("", 0, 0, ""))]
        for line in lines or nobody:
            name = folded(line.recording)
            if not (clip_id := ids.get(name) or ids.get(name.partition(".")[0])):
                raise BadInput(f"{line.where}: {unknown('meeting', line.recording, truths)}")
            if sources.setdefault(clip_id, file) != file:
                raise BadInput(f"{line.where}: {clip_id} is also in {sources[clip_id]}. Import each as its own system.")
            if clip_id in known and known[clip_id].ends_before(line.turn):
                raise BadInput(
                    f"{line.where}: it starts at {line.turn.start_s:g} s, and {clip_id} ends at "
                    f"{known[clip_id].duration_s:.2f} s. Give times in seconds, from the recording's start."
                )
            turns = answers.setdefault(clip_id, [])
            if line.spoken and not silent:
                turns.append(line.turn)
    return answers
