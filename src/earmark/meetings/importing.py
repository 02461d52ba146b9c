"""Hypotheses with speakers and times that were made elsewhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from earmark.corpora.base import visible
from earmark.corpora.files import folded
from earmark.errors import BadInput, unknown
from earmark.meetings import formats
from earmark.meetings.base import SPARE_S
from earmark.meetings.truth import Truth
from earmark.turns import Turn

Answers = dict[str, list[Turn]]


def files_with_turns(path: Path) -> list[Path]:
    found = visible(path, "*") if path.is_dir() else [path]
    return [file for file in found if formats.format_of(file) not in {None, "uem"}]


def systems(paths: Sequence[Path], system: str | None, truths: Mapping[str, str | None]) -> dict[str, Answers]:
    """Each file or folder is one system. If `system` names one, all the paths belong to it."""
    groups: dict[str, list[Path]] = {}
    for path in paths:
        name = system or (path.resolve().name if path.is_dir() else formats.name_of(path))
        groups.setdefault(name, []).extend(files_with_turns(path))
    return {name: _answers(files, truths) for name, files in groups.items()}


def _answers(files: list[Path], truths: Mapping[str, str | None]) -> Answers:
    ids = {folded(clip_id): clip_id for clip_id in truths}
    known = {clip_id: Truth.model_validate_json(truth) for clip_id, truth in truths.items() if truth}
    answers: Answers = {}
    sources: dict[str, Path] = {}
    read = {file: formats.read(file, "hypothesis") for file in files}
    worded = any(line.spoken and line.turn.text for lines in read.values() for line in lines)
    for file, lines in read.items():
        # A system that writes words heard nobody in a meeting for which it wrote none.
        silent = worded and formats.format_of(file) != "rttm" and not any(line.turn.text for line in lines)
        # RTTM has no line for "nobody spoke", so an empty file says it of the meeting that it is named after.
        nobody = [formats.Line(str(file), formats.name_of(file), "1", Turn("", 0, 0, ""))]
        for line in lines or nobody:
            name = folded(line.recording)
            if not (clip_id := ids.get(name) or ids.get(name.partition(".")[0])):
                raise BadInput(f"{line.where}: {unknown('meeting', line.recording, truths)}")
            if sources.setdefault(clip_id, file) != file:
                raise BadInput(f"{line.where}: {clip_id} is also in {sources[clip_id]}. Import each as its own system.")
            if clip_id in known and line.turn.start_s > known[clip_id].duration_s + SPARE_S:
                raise BadInput(
                    f"{line.where}: it starts at {line.turn.start_s:g} s, and {clip_id} ends at "
                    f"{known[clip_id].duration_s:.2f} s. Give times in seconds, from the recording's start."
                )
            turns = answers.setdefault(clip_id, [])
            if line.spoken and not silent:
                turns.append(line.turn)
    return answers
