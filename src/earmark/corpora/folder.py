"""Audio files, each with its transcript beside it, or with one for each side of a call. SOVA has this layout too."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar, NamedTuple

from earmark import tables
from earmark.audio import SUFFIXES
from earmark.corpora import calls, spoken
from earmark.corpora.base import Clip, Sided
from earmark.corpora.datasets import named_in
from earmark.corpora.files import audio_under, folded
from earmark.corpora.sheet import Sheet, may_hold_texts
from earmark.corpora.sides import Side, Sides
from earmark.corpora.table import tables_in
from earmark.corpora.transcripts import transcribed
from earmark.errors import Absent, BadInput
from earmark.exchange import documents
from earmark.exchange.entries import without_audio_suffix
from earmark.exchange.sides import ROLES
from earmark.workspace import Locate

NOTES = {"readme", "license", "licence"}
# `audio/a.wav` goes with `transcripts/a.txt`.
TEXT_FOLDERS = set("text texts txt transcripts transcriptions subtitles references".split())
KINDS = TEXT_FOLDERS | {"audio", "audios", "wav", "wavs", "recordings"}
# Files in these formats may also be a call's metadata, or an engine's answer.
DATA = {".json", *tables.SUFFIXES}
SEPARATOR = re.compile(r"[._ -]+")
# The side can also come before the call's name, as in `agent/1041.txt` or `agent_1041.txt`.
SIDE_FIRST = re.compile(rf"(?<![^/])({'|'.join(ROLES)}|left|right)[/._ -]+", re.IGNORECASE)
MOST_TAG_WORDS = 4
LABELS = {"transcript", "transcription", "text", "ref", "reference"}


class Transcript(NamedTuple):
    file: Path
    side: str | None = None  # the words of its name that are no part of the recording's
    language: str | None = None


class Folder(Sided):
    # Whether `call.agent.txt` is a side of `call` when there is no audio to show it.
    TAGGED: ClassVar[bool] = True

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        recordings = {_key(file, path): file for file in audio_under(path)}
        lone = _lone(recordings)
        keys = (_key(file, path) for file in tables.files_under(path, documents.SUFFIXES))
        if not any(
            stem in recordings or (stem in lone and _tags(rest, Sides([]))) for k in keys for stem, rest in _cuts(k)
        ):
            return None
        return {"path": path} | ({"dataset": "sova"} if named_in(path) == "sova" else {})

    @staticmethod
    def is_bare(path: Path) -> bool:
        """Return whether the folder has recordings, and no table that may be meant to hold their transcripts."""
        return bool(audio_under(path)) and not any(map(may_hold_texts, tables_in(path)))

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        root = beside(".")
        files = audio_under(root)
        recordings = {_key(file, root): file for file in files}
        found, strays = self._transcripts(path, recordings)
        kept, remark = _without_lesser_formats(found)
        used = {tables.suffix_of(each.file) for own in kept.values() for each in own}
        # A file that matches no recording counts as a transcript only if it is .txt or in the corpus's own format.
        used = {".txt", *(used if used or files else sorted(map(tables.suffix_of, strays), key=_rank)[:1])}
        strays = [file for file in strays if tables.suffix_of(file) in used]
        misnamed = [clip for file in strays if (clip := _misnamed(file, path, recordings))]
        absent = self._without_audio(sorted(set(strays) - {clip.audio for clip in misnamed}), path)
        if not (files or absent):
            raise Absent(f"No audio under {root}. Set the corpus's path.")
        pairs = [(file, kept.get(_key(file, root), [])) for file in files]
        pairs += [(root / f"{name}.wav", own) for name, own in absent.items()]
        # Where transcripts have a folder of their own, its name and the audio's are no part of an id.
        apart = self.TAGGED and any(
            TEXT_FOLDERS.intersection(_folders(each.file, path))
            and not (files and _folders(each.file, path) == _folders(file, root))
            for file, own in pairs
            for each in own
        )
        sides = Sides(self.sides, (each.side for _, own in pairs for each in own if each.side))
        named = {side.channel: side for _, own in pairs for each in own if (side := sides.named(each.side or ""))}
        all_sided = all(each.side for _, own in pairs for each in own)
        transcripts = {each.file for own in (*found.values(), *absent.values()) for each in own}
        others = [file for file in tables_in(path) if file not in transcripts]
        sheet, clips = Sheet(others, [_key(file, root) for file, _ in pairs], _row_key, self.sides), []
        # Without the audio, the recordings' names are only inferred.
        if files and sheet.misfit:
            raise BadInput(sheet.misfit)
        for file, own in pairs:
            name = unicodedata.normalize("NFC", file.relative_to(root).with_suffix("").as_posix())
            name = _without_kinds(name) if apart else name
            call = Clip(name, file, None, None, str(file), {"folder": name.rpartition("/")[0]}, remark=remark)
            call = sheet.describe(replace(call, label=name + file.suffix), _key(file, root))
            nearest = [each for each in own if each.file.parent == file.parent] or own
            parts = list(self._parts(call, nearest, sides, path))
            if any(each.side for each in own) or (all_sided and not own):
                # A side that the other calls have is blank here.
                there = {part.channel for part in parts}
                parts += [call.on_side(side) for channel, side in sorted(named.items()) if channel not in there]
            parts = [calls.described(part, sheet.side_columns, name) for part in parts or [call]]
            clips += [replace(part, clip_id=f"{name}_{part.channel}") if part.side else part for part in parts]
        return clips + misnamed

    def _transcripts(self, path: Path, recordings: dict[str, Path]) -> tuple[dict[str, list[Transcript]], list[Path]]:
        """Return each recording's transcripts, and the files that belong to no recording."""
        sides, lone = Sides(self.sides), _lone(recordings)
        found: dict[str, list[Transcript]] = defaultdict(list)
        strays = []
        for file in tables.files_under(path, documents.SUFFIXES):
            for stem, rest in _cuts(_key(file, path)):
                key = stem if stem in recordings else lone.get(stem) if rest else None
                if key and (tags := _tags(rest, sides)):
                    found[key].append(Transcript(file, *tags))
                    break
            else:
                if tables.stem_of(file).lower() not in NOTES:
                    strays.append(file)
        return found, strays

    def _without_audio(self, files: list[Path], path: Path) -> dict[str, list[Transcript]]:
        """Return the transcripts of absent recordings, by the name that each would have."""
        sides = Sides(self.sides)
        absent: dict[str, list[Transcript]] = defaultdict(list)
        for file in files:
            name = documents.name_in(path, file)
            # Without the audio, `utt_1` and `take_b` are names, and no sides.
            cuts = [(stem, rest) for stem, rest in _cuts(name) if self.TAGGED and len(rest) > 1 and stem[-1:] != "/"]
            tagged = [(stem, tags) for stem, rest in cuts if (tags := _tags(rest, sides)) and len(tags[0] or "..") > 1]
            stem, tags = next(((s, t) for s, t in tagged[::-1] if t[0] or name[len(s)] == "."), (name, (None, None)))
            absent[stem].append(Transcript(file, *tags))
        return absent

    def _parts(self, call: Clip, transcripts: list[Transcript], sides: Sides, path: Path) -> Iterator[Clip]:
        by_side: dict[Side | None, list[Transcript]] = defaultdict(list)
        for each in transcripts:
            by_side[sides.named(each.side or "")].append(each)
        if len(by_side) > 1:
            by_side.pop(None, None)  # a transcript of the whole call
        for side, own in by_side.items():
            # Subtitles in another language than the corpus's are a translation.
            own = [each for each in own if each.language in self.languages] or own
            clip = call.on_side(side) if side else call
            readings = [self._read(clip, each.file, sides, path) for each in own]
            texts = [[part.reference for part in parts] for parts in readings]
            other = next((each.file for each, text in zip(own, texts, strict=True) if text != texts[0]), None)
            fault = other and f"{other} is another transcript of the same audio. Keep one."
            yield from (replace(part, fault=part.fault or fault or None) for part in readings[0])

    def _read(self, clip: Clip, file: Path, sides: Sides, path: Path) -> list[Clip]:
        clip = replace(clip, where=str(file), label=file.relative_to(path).as_posix())
        try:
            return transcribed(clip, documents.read_segments(file), sides, by_voice=self.by_voice)
        except BadInput as error:
            return [replace(clip, fault=str(error).removeprefix(str(file)).lstrip(": "))]


class Untagged(Folder):
    """A folder whose absent recordings were each named like their transcript."""

    TAGGED = False


def _misnamed(file: Path, path: Path, recordings: dict[str, Path]) -> Clip | None:
    """Return a faulty clip for a transcript whose name is a recording's and something more."""
    if not (strange := next((rest for key, rest in _cuts(_key(file, path)) if key in recordings), None)):
        return None
    fault = (
        f"it has no audio of its own, and '{strange}' is no side of a call that Earmark knows. If it is a side, name "
        "the left and the right one with --sides (in a study, `sides`)."
    )
    return Clip(unicodedata.normalize("NFC", documents.name_in(path, file)), file, None, None, str(file), fault=fault)


def _folders(file: Path, top: Path) -> list[str]:
    return [folded(name) for name in file.parent.relative_to(top).parts]


def _rank(suffix: str) -> int:
    return 0 if suffix == ".txt" else 2 if suffix in DATA else 1


def _without_lesser_formats(found: dict[str, list[Transcript]]) -> tuple[dict[str, list[Transcript]], str | None]:
    """Prefer text to subtitles, and both to JSON. If one recording has a better format, none uses the lesser.

    Otherwise an engine's `a.json` would become the reference of a recording that has no `a.txt` yet.
    """
    lesser = set()
    for own in found.values():
        suffixes = {(each.side, tables.suffix_of(each.file)) for each in own}
        for side, suffix in suffixes:
            rivals = (other for at, other in suffixes if side in {None, at})
            if _rank(suffix) > min(map(_rank, rivals)):
                lesser.add(suffix)
    kept = {key: [each for each in own if tables.suffix_of(each.file) not in lesser] for key, own in found.items()}
    remark = (
        f"the {' and '.join(sorted(lesser))} files are not read, since transcripts in another format lie beside them."
    )
    return kept, remark if lesser else None


def _key(file: Path, folder: Path) -> str:
    return folded(_without_kinds(documents.name_in(folder, file)))


def _row_key(cell: str) -> str:
    """Return the key of the recording that a sheet's cell names."""
    name = PureWindowsPath(cell.strip())
    key = folded(_without_kinds(without_audio_suffix(name.as_posix())))
    return key.rpartition("/")[2] if name.anchor else key


def _without_kinds(name: str) -> str:
    *folders, stem = name.split("/")
    return "/".join([*(each for each in folders if each.lower() not in KINDS), stem])


def _lone(recordings: dict[str, Path]) -> dict[str, str]:
    """Map the folder of each call that has one to its recording: `7/` is that of `7.wav`, or of a lone `7/call.wav`."""
    inside = defaultdict(list)
    for key in recordings:
        inside[key[: key.rfind("/") + 1]].append(key)
    return {folder: key for folder, (key, *others) in inside.items() if not others} | {f"{k}/": k for k in recordings}


def _cuts(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to cut a name into a recording's and the rest, starting with the whole. The last is its folder."""
    yield name, ""
    start = name.rfind("/") + 1
    marks = [mark for mark in SEPARATOR.finditer(name, start + 1) if mark.end() < len(name)]
    for mark in marks[: -MOST_TAG_WORDS - 1 : -1]:
        yield name[: mark.start()], name[mark.end() :]
    if (first := SIDE_FIRST.search(name)) and first.end() < len(name):
        yield name[: first.start()] + name[first.end() :], first[1]
    yield name[:start], name[start:]


def _tags(rest: str, sides: Sides) -> tuple[str | None, str | None] | None:
    """Return the side and the language that the rest of a name consists of, or None if it has other words."""
    words = [word for word in SEPARATOR.split(folded(rest)) if f".{word}" not in SUFFIXES and word not in LABELS]
    words = list(filter(None, words))
    for at in range(len(words), -1, -1):
        first, last = "_".join(words[:at]), "_".join(words[at:])
        for side, language in ((first, last), (last, first)):
            if (not side or sides.named(side)) and (not language or spoken.tag_language(language)):
                return side or None, spoken.tag_language(language) if language else None
    return None
