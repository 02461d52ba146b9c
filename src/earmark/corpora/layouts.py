"""Recognizing the layout of the corpus at a path."""

from itertools import chain
from pathlib import Path
from typing import Any

from earmark import audio, tables
from earmark.corpora import datasets
from earmark.corpora.base import Layout, only
from earmark.corpora.folder import Folder
from earmark.corpora.table import tables_in
from earmark.errors import BadInput
from earmark.settings import BUILT_IN, class_of, kinds_of

# These layouts match almost anything, so they are tried last.
GENERAL = ["table", "folder"]
# These layouts are imported only if the path holds a file with one of these endings.
ONLY_WITH = {"meetings": (".rttm", ".stm", ".seglst.json", ".vtt"), "mixed-meetings": ()}
NO_CORPUS = {
    ".rttm": "says who speaks when, and holds no words. Give a table of audio and text",
    ".uem": "lists the spans to score, and holds no words. Give a table of audio and text",
    ".stm": "names no audio files. Score against it with `earmark score --ref`, or give a table with start and end",
    ".md": "is a document. Give a table of audio and text, or a corpus's folder",
    **dict.fromkeys([".xls", ".ods", ".numbers"], "is in a format that Earmark does not read. Save it as .xlsx"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".rar", ".7z"], "is an archive. Unpack it, and give its folder"),
    **dict.fromkeys(audio.SUFFIXES, "is one recording. Put its transcript beside it, and give their folder"),
}


def recognize(path: Path, language: str, *, sided: bool = False) -> dict[str, Any]:
    """Return the settings of the corpus at a path: its `kind`, its `path`, and what is known about the data set.

    `language` is empty if the corpus is to say it, and `de+en` for several. With `sided`, the user has named
    sides or a channel, so subtitles with voices are of calls and not of meetings.
    """
    if not path.exists():
        raise BadInput(f"Nothing at {path}. Give a table of audio and text, or a corpus's folder.")
    kinds, stated = kinds_of("corpora"), {"language": language} if language else {}
    # Meetings read no table, so they would lose its texts or languages.
    calls = sided or bool(tables_in(path))
    # Try plugins' layouts first, since one may be a special case of a built-in layout.
    for kind in sorted(kinds, key=lambda kind: (kind in BUILT_IN["corpora"], kind in GENERAL, kind == GENERAL[-1])):
        if kind in GENERAL and path.is_file() and (reason := NO_CORPUS.get(tables.suffix_of(path))):
            raise BadInput(f"{path} {reason}.")
        if kind in ONLY_WITH and not _holds(path, tuple(e for e in ONLY_WITH[kind] if not (calls and e == ".vtt"))):
            continue
        recognizer = (layout := class_of("corpora", kind)).recognize
        # A package's class that only inherits from one of ours must not take that layout's place.
        if kind not in BUILT_IN["corpora"] and recognizer.__module__.startswith("earmark."):
            continue
        if found := recognizer(path, language):
            # Infer the data set from the path only for a specific layout, since a user's folder may be called `golos`.
            named = None if kind in GENERAL else datasets.named_in(found["path"])
            about = datasets.described(found.get("dataset") or named)
            if not (language or issubclass(layout, Layout)):
                raise BadInput(f"{path} does not say what language it is in. Give it with --lang.")
            return {"kind": kind, "path": found["path"]} | stated | about | dict(found)
    if Folder.is_bare(path):
        return {"kind": "folder", "path": path} | stated | datasets.described(None)
    # Take a table that does not fit, so that reading it reports what is wrong.
    if file := only(tables_in(path), path):
        return {"kind": "table", "path": file} | stated | datasets.described(None)
    raise BadInput(f"{path} holds no known layout, and no audio. Add a table with the columns audio, text and speaker.")


def _holds(path: Path, endings: tuple[str, ...]) -> bool:
    files = chain([path], path.glob("*"), path.glob("*/*")) if endings else ()
    return any(file.name.lower().endswith(endings) for file in files)
