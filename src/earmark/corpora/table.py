"""A table with the columns `audio`, `text` and optionally `speaker` and `id`."""

from pathlib import Path, PureWindowsPath

from earmark import tables
from earmark.corpora.base import Clip, Corpus
from earmark.errors import Absent, refuse_all
from earmark.records import speaker_key
from earmark.workspace import Locate

ROLES = {
    "audio": ["audio", "audio_path", "audio_file", "audio_filepath", "path", "file", "filename", "file_name", "wav"],
    "text": ["text", "reference", "transcript", "transcription", "sentence"],
    "speaker": ["speaker", "speaker_id", "client_id"],
    "id": ["id", "clip_id", "utterance_id", "utt_id"],
}


class Table(Corpus):
    path: str
    root: str | None = None

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        path = locate(self.path)
        if not path.exists():
            raise Absent(f"No table at {path}. Set the corpus's path.")
        folder = Path(self.root) if self.root else Path(self.path).parent
        return read_clips(path, lambda file: locate(folder / file))


def read_clips(path: Path, locate_audio: Locate) -> list[Clip]:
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
        clips.append(
            Clip(clip_id, locate_audio(file.as_posix()), reference, speaker_key(speaker_id) or None, where, cells)
        )
    refuse_all(problems)
    return clips
