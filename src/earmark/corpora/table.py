"""A table with the columns `audio`, `text` and optionally `speaker` and `id`."""

from pathlib import Path, PureWindowsPath

from earmark import tables
from earmark.corpora.base import Clip, Corpus
from earmark.errors import Absent, refuse_all

ROLES = {
    "audio": ["audio", "audio_path", "audio_file", "audio_filepath", "path", "file", "filename", "file_name", "wav"],
    "text": ["text", "reference", "transcript", "transcription", "sentence"],
    "speaker": ["speaker", "speaker_id", "client_id"],
    "id": ["id", "clip_id", "utterance_id", "utt_id"],
}


class Table(Corpus):
    path: str
    root: str | None = None

    def read(self, root: Path, *, download: bool) -> list[Clip]:
        path = root / Path(self.path).expanduser()
        if not path.exists():
            raise Absent(f"No table at {path}. Set the corpus's path.")
        return read_clips(path, root / Path(self.root).expanduser() if self.root else path.parent)


def read_clips(path: Path, audio_root: Path) -> list[Clip]:
    table = tables.read(path, ROLES)
    audio, text = table.required("audio"), table.required("text")
    speaker, identifier = table.column("speaker"), table.column("id")
    clips, problems = [], []
    for line, cells in table.rows:
        where = f"{path} line {line}"
        file = PureWindowsPath((cells.pop(audio) or "").strip())
        reference = cells.pop(text)
        speaker_id, clip_id = ((cells.pop(column) or "").strip() if column else "" for column in (speaker, identifier))
        if not file.name or reference is None:
            problems.append(
                f"{where}: the {'text' if file.name else 'audio'} is missing. Fill it in, or remove the row."
            )
            continue
        clip_id = clip_id or file.with_suffix("").as_posix()
        clips.append(Clip(clip_id, audio_root / file.as_posix(), reference, speaker_id or None, where, cells))
    refuse_all(problems)
    return clips
