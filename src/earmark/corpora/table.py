"""A table with the columns `audio` and `text`, and optionally `speaker`, `id`, `channel`, `start` and `end`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from earmark import tables
from earmark.corpora import calls
from earmark.corpora.base import Clip, Sided, only, visible
from earmark.corpora.files import Files, with_audio
from earmark.corpora.sides import Side, Sides
from earmark.corpora.transcripts import transcribed
from earmark.errors import BadInput
from earmark.exchange import blanks, cells, documents
from earmark.schemas import speaker_key
from earmark.workspace import Locate

ROLES = {
    "audio": (
        "audio audio_path audio_file audio_filepath audio_filename path file filename file_name file_path filepath "
        "wav wav_filename recording аудио аудиофайл аудио_файл файл имя_файла название_файла путь путь_к_файлу "
        "запись аудиозапись файл_записи fișier fisier bestand bestandsnaam"
    ).split(),
    "text": (
        "text reference transcript transcription sentence текст расшифровка транскрипт транскрипция эталон фраза "
        "текст_разговора transcriere tekst transcriptie"
    ).split(),
    "speaker": "speaker speaker_id client_id спикер диктор говорящий vorbitor spreker".split(),
    "id": "id clip_id utterance_id utt_id идентификатор".split(),
    "channel": "channel канал canal kanaal".split(),
    "start": "start start_s начало".split(),
    "end": "end end_s конец".split(),
}
TEXT_FILES = [
    f"{text}_{file}"
    for text in "text transcript transcription reference ref subtitle subtitles txt srt vtt".split()
    for file in ("file", "path", "filename", "file_name", "filepath", "file_path")
] + ["subtitles", "файл_расшифровки"]
CALLS = ["call", "call_id"]
FILES = re.compile(r"(^|_)(file|path|filename|filepath|файл)(_|$)")


class Table(Sided):
    COLUMN_ROLES = (*ROLES, "language")
    OPTIONAL = Sided.OPTIONAL - {"columns"}

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        found = path if path.is_file() else only(list(filter(lists_clips, tables_in(path))), path)
        return {"path": found} if found else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        chosen = {role: [tables.plain(title)] if title else [] for role, title in self.columns.items() if role in ROLES}
        taken = {title for titles in chosen.values() for title in titles}
        roles = {role: [title for title in titles if title not in taken] for role, titles in ROLES.items()} | chosen
        table = _read(path, roles, self.sides)
        if role := next((role for role, titles in chosen.items() if titles and not table.column(role)), None):
            raise BadInput(f"{path} has no column '{self.columns[role]}', only {', '.join(table.columns)}. Name one.")
        return table_clips(table, beside, self.sides, by_voice=self.by_voice)


def _read(path: Path, roles: tables.Roles, sides: Sequence[str]) -> tables.Table:
    """A table of the sides' texts may name each recording only by its call."""
    table = replace(tables.read(path, {**roles, "call": CALLS}), roles=roles)
    if table.column("audio") or not _side_texts(table, sides):
        return table
    return replace(table, roles={**roles, "audio": CALLS})


def tables_in(folder: Path) -> list[Path]:
    return [file for file in visible(folder, "*") if tables.suffix_of(file) in tables.SUFFIXES]


def lists_clips(path: Path) -> bool:
    try:
        table = _read(path, ROLES, [])
        return bool(table.column("audio") and (_with_texts(table).column("text") or _side_texts(table, [])))
    except BadInput:
        return False


def table_clips(table: tables.Table, beside: Locate, given: Sequence[str], *, by_voice: bool) -> list[Clip]:
    """Return a table's clips with their audio and texts. `given` names the side on each channel."""
    table, sides, find = _with_texts(table), Sides(given), _finder(table.path, beside)
    texts = _side_texts(table, given) if given or not table.column("text") else {}
    columns = calls.side_columns(table.columns, given)
    rows = [] if texts else _on_sides(list(_rows(table, find)), sides)
    for side, title in texts.items():
        for clip, content in _rows(
            replace(table, roles={**table.roles, "text": [tables.plain(title)], "channel": []}), find
        ):
            further = {each: cell for each, cell in clip.columns.items() if each not in texts.values()}
            rows.append((replace(clip, columns=further).on_side(side), content))
    clips = []
    for clip, content in rows:
        parts = [clip]
        if content.file and content.segments is not None:
            label = (PureWindowsPath(clip.audio).parent / content.file.name).as_posix()
            parts = transcribed(replace(clip, label=label), content.segments, sides, by_voice=by_voice)
        clips += [
            calls.described(part, columns, clip.clip_id if texts and clip.clip_id else clip.audio.stem)
            for part in parts
        ]
    # The sides of a row have its id, so each gets its channel too.
    ids = Counter(clip.clip_id for clip in clips)
    clips = [
        replace(clip, clip_id=f"{clip.clip_id}_{clip.channel}")
        if clip.side and clip.clip_id and (texts or ids[clip.clip_id] > 1)
        else clip
        for clip in clips
    ]
    return with_audio(clips, beside)


def _with_texts(table: tables.Table) -> tables.Table:
    """Return the table with a column of transcripts' files as its text, if it has no other."""
    return table if table.column("text") else replace(table, roles={**table.roles, "text": TEXT_FILES})


def _side_texts(table: tables.Table, given: Sequence[str]) -> dict[Side, str]:
    return calls.text_columns(table, calls.side_columns(table.columns, given), given)


def _on_sides(rows: list[tuple[Clip, cells.Content]], sides: Sides) -> list[tuple[Clip, cells.Content]]:
    """Give rows their channels if a column such as `side` is all that tells the rows of one recording apart."""
    clips = [clip for clip, _ in rows]
    title = next((title for title in clips[0].columns if tables.plain(title) in {"side", "role", "party"}), None)
    if not title or any(clip.channel for clip in clips):
        return rows
    words = [clip.columns[title] or "" for clip in clips]
    found = list(map(Sides(sides.given, words).named, words))
    repeated = len({(clip.audio, clip.start_s, clip.end_s) for clip in clips}) < len(clips)
    if not (all(found) and (sides.given or repeated)):
        return rows
    return [(clip.on_side(side), content) for (clip, content), side in zip(rows, found, strict=True) if side]


def _finder(table: Path, beside: Locate) -> Callable[[str], Path]:
    """Return a function that finds a transcript as audio is found: from the table's folder, or else from the root."""
    places = [
        Files(each, partial(tables.files_under, suffixes=documents.SUFFIXES))
        for each in (table.parent.joinpath, beside)
    ]

    def find(written: str) -> Path:
        found = (place.find(written) for place in places)
        return next((file for file, *others in found if file.is_file() and not others), table.parent / written)

    return find


def read_clips(path: Path, beside: Locate) -> list[Clip]:
    return with_audio(rows_as_clips(tables.read(path, ROLES)), beside)


def rows_as_clips(table: tables.Table) -> Iterator[Clip]:
    """Yield a clip for each row, with its audio path as written. An unusable row gets a `fault`."""
    return (clip for clip, _ in _rows(table, None))


def _rows(table: tables.Table, find: Callable[[str], Path] | None) -> Iterator[tuple[Clip, cells.Content]]:
    titles = {role: table.required(role) if role in {"audio", "text"} else table.column(role) for role in table.roles}
    if not (titles.get("start") and titles.get("end")):
        titles["start"] = titles["end"] = None  # one without the other is probably a time of day
    text = str(titles["text"])
    of_files = FILES.search(tables.plain(text))
    contents = cells.contents(table, text, find)
    files = Counter(content.file for content in contents)
    for (line, row), content in zip(table.rows, contents, strict=True):
        given = {role: (row[title] or "").strip() for role, title in titles.items() if title}
        clip = Clip(
            given.get("id", ""),
            Path(given["audio"]),
            content.text(),
            speaker_key(given.get("speaker")) or None,
            f"{table.path} line {line}",
            {title: cell for title, cell in row.items() if title not in titles.values()},
            fault=content.fault,
        )
        if of_files and not (content.file or content.fault) and blanks.spoken(given["text"]):
            clip = replace(clip, fault=f"'{text}' names no file here. Write the transcript's name with its suffix.")
        if given.keys() & {"channel", "start"}:
            try:
                start_s, end_s = cells.seconds(given.get("start")) or 0, cells.seconds(given.get("end"))
                clip = replace(clip, channel=cells.channel(given.get("channel", "")), start_s=start_s, end_s=end_s)
            except BadInput as error:
                clip = replace(clip, fault=str(error))
        if content.file and (clip.start_s or clip.end_s) and files[content.file] > 1:
            clip = replace(clip, fault=f"{content.file} is the text of several spans. Give each span its own.")
        yield clip, content
