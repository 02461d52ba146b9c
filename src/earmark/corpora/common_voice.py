"""Common Voice: a folder for each locale, with `clips/` of scripted speech or `audios/` of spontaneous speech."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark import tables
from earmark.corpora.base import Clip, Layout, listing, visible
from earmark.corpora.table import rows_as_clips
from earmark.errors import BadInput
from earmark.workspace import Locate

SCRIPTED = {"audio": ["path"], "text": ["sentence"], "speaker": ["client_id"]}
SPONTANEOUS = {"audio": ["audio_file"], "text": ["transcription"], "speaker": ["client_id"]}
LISTS = ["test.tsv", "validated.tsv", "ss-corpus-*.tsv"]


class CommonVoice(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        file = listing(path, *LISTS) or listing(_locale(path, language), *LISTS)
        if not file or not _roles(file):
            return None
        found: dict[str, Any] = {"path": file, "dataset": "common-voice"}
        if _roles(file) is SPONTANEOUS:
            # One table holds every split, and the recordings that nobody has transcribed yet.
            splits = {row.cells.get("split") for row in tables.read(file, SPONTANEOUS).rows}
            found |= {"where": {"split": "test"}} if "test" in splits else {}
        return found

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        roles = _roles(path) or SCRIPTED
        folder = beside("clips" if roles is SCRIPTED else "audios")
        durations_ms = _durations_ms(path.with_name("clip_durations.tsv"))
        clips = []
        for clip in rows_as_clips(tables.read(path, roles)):
            stated_ms = clip.columns.get("duration_ms") or durations_ms.get(clip.audio.name) or ""
            clips.append(
                replace(
                    clip,
                    clip_id=clip.audio.stem,
                    audio=folder / clip.audio,
                    stated_s=int(stated_ms) / 1000 if stated_ms.isdecimal() and len(stated_ms) <= 15 else None,
                    reference=clip.reference if (clip.reference or "").strip() else None,
                )
            )
        return clips


def _roles(file: Path) -> dict[str, list[str]] | None:
    titles = set(tables.first_line(file).split("\t"))
    if {"client_id", "path", "sentence", "up_votes"} <= titles:
        return SCRIPTED
    return SPONTANEOUS if {"client_id", "audio_file", "transcription"} <= titles else None


def _locale(folder: Path, language: str) -> Path:
    """Return the language's folder inside a release, or inside the folder that a release was unpacked into."""
    files = (file for depth in ("*", "*/*") for name in LISTS for file in visible(folder, f"{depth}/{name}"))
    locales = sorted({file.parent for file in files if _roles(file)})
    fitting = [path for path in locales if language in {"", path.name.split("-")[0], path.name.split("-")[-1]}]
    if locales and len(fitting) != 1:
        names = ", ".join(path.relative_to(folder).as_posix() for path in fitting or locales)
        raise BadInput(
            f"{folder} holds Common Voice in {names}. Name the one folder to read{language and f' for {language!r}'}."
        )
    return fitting[0] if fitting else folder


def _durations_ms(path: Path) -> dict[str, str]:
    lines = tables.read_lines(path) if path.exists() else []
    return {name: value.strip() for name, _, value in (line.partition("\t") for line in lines)}
