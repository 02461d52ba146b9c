"""A table with the columns `audio` and `text`, and optionally `speaker`, `id`, `channel`, `start` and `end`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark import tables
from earmark.corpora.base import Clip, Layout, only, visible
from earmark.corpora.files import with_audio
from earmark.corpora.folder import Folder
from earmark.errors import BadInput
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
SIDES = {"left": 1, "l": 1, "левый": 1, "right": 2, "r": 2, "правый": 2}
TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d\d?)?)")


class Table(Layout):
    # Maps a role to its column's title. None makes a column that is named like the role an ordinary column.
    columns: dict[str, str | None] = {}  # noqa: RUF012 (pydantic copies a default)

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        if path.is_file():
            return {"path": path}
        files = [file for file in visible(path, "*") if tables.suffix_of(file) in tables.SUFFIXES]
        fitting = list(filter(_lists_clips, files))
        # If nothing else is there, accept a table that does not fit, so that reading it reports what is wrong.
        found = only(fitting or ([] if Folder.recognize(path, language) else files), path)
        return {"path": found} if found else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        if strange := sorted(self.columns.keys() - ROLES.keys()):
            raise BadInput(f"{path}: a column cannot be the '{strange[0]}'. Choose from: {', '.join(ROLES)}.")
        chosen = {role: [tables.plain(title)] if title else [] for role, title in self.columns.items()}
        taken = {title for titles in chosen.values() for title in titles}
        roles = {role: [title for title in titles if title not in taken] for role, titles in ROLES.items()} | chosen
        table = tables.read(path, roles)
        for role in (role for role, titles in chosen.items() if titles and not table.column(role)):
            raise BadInput(f"{path} has no column '{self.columns[role]}', only {', '.join(table.columns)}. Name one.")
        return with_audio(rows_as_clips(table), beside)


def _lists_clips(path: Path) -> bool:
    try:
        table = tables.read(path, ROLES)
        return bool(table.column("audio") and table.column("text"))
    except BadInput:
        return False


def read_clips(path: Path, beside: Locate) -> list[Clip]:
    return with_audio(rows_as_clips(tables.read(path, ROLES)), beside)


def rows_as_clips(table: tables.Table) -> Iterator[Clip]:
    """Yield a clip for each row, with its audio path as written. An unusable row gets a `fault`."""
    titles = {role: table.required(role) if role in {"audio", "text"} else table.column(role) for role in table.roles}
    if not (titles.get("start") and titles.get("end")):
        titles["start"] = titles["end"] = None  # one without the other is probably a time of day
    for line, cells in table.rows:
        given = {role: (cells[title] or "").strip() for role, title in titles.items() if title}
        reference = cells[str(titles["text"])]
        clip = Clip(
            given.get("id", ""),
            Path(given["audio"]),
            reference or "",
            speaker_key(given.get("speaker")) or None,
            f"{table.path} line {line}",
            {title: cell for title, cell in cells.items() if title not in titles.values()},
            fault="the text is missing. Fill it in, or remove the row." if reference is None else None,
        )
        if given.keys() & {"channel", "start"}:
            try:
                start_s, end_s = seconds(given.get("start")) or 0, seconds(given.get("end"))
                clip = replace(clip, channel=_channel(given.get("channel", "")), start_s=start_s, end_s=end_s)
            except BadInput as error:
                clip = replace(clip, fault=str(error))
        yield clip


def seconds(cell: str | None) -> float | None:
    if not cell:
        return None
    if not (match := TIME.fullmatch(cell)):
        raise BadInput(f"'{cell}' is no time. Write seconds, such as 72.5, or 1:12.5.")
    return sum(float(part.replace(",", ".")) * 60**place for place, part in enumerate(match.groups("0")[::-1]))


def _channel(cell: str) -> int | None:
    if number := re.fullmatch(r"([1-9]\d?)([.,]0+)?", cell):
        return int(number[1])
    if cell and cell.casefold() not in SIDES:
        raise BadInput(f"'{cell}' is no channel. Write 1 (left) or 2 (right), or ignore it with `--column channel=`.")
    return SIDES.get(cell.casefold())
