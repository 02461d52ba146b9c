"""Finding the audio that a row names, though the row was written on another machine."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from earmark.audio import SUFFIXES, recordings_among
from earmark.corpora.base import Clip
from earmark.exchange.entries import without_audio_suffix
from earmark.exchange.places import suffix as part_suffix
from earmark.tables import files_under
from earmark.workspace import Locate

RECIPE_LEVELS = 3


def folded(name: str) -> str:
    """Normalize a file name for comparison: ignore case, macOS's decomposed letters and non-breaking spaces."""
    return unicodedata.normalize("NFKC", name).casefold()


def is_named(file: str, written: str) -> bool:
    return folded(written) in {folded(file), folded(Path(file).stem)}


def audio_under(folder: Path) -> list[Path]:
    return recordings_among(files_under(folder, SUFFIXES))


def with_audio(clips: Iterable[Clip], beside: Locate, *, upward: bool = False) -> list[Clip]:
    """Return the clips with `audio` resolved to a file on this machine, and with any missing id filled in.

    Set `upward` for a toolkit's paths, which start at the recipe's folder, some levels above the corpus.
    """
    files = Files(beside, audio_under, RECIPE_LEVELS if upward else 0)
    written = [(clip, PureWindowsPath(str(clip.audio).strip().strip('"'))) for clip in clips]
    found = {name: files.find(name) for name in {path.as_posix() for _, path in written if path.name}}
    claims: dict[Path, set[tuple[str, ...]]] = defaultdict(set)
    for name, (file, *_) in found.items():
        claims[file].add(_parts(PureWindowsPath(name).parent))
    stems = Counter(path.stem for path in {path for _, path in written})
    placed = []
    for clip, path in written:
        if not path.name:
            fault = clip.fault or "the audio is missing. Fill it in, or remove the row."
            placed.append(replace(clip, clip_id=clip.clip_id or f"line-{clip.where.split()[-1]}", fault=fault))
            continue
        file, *others = found[path.as_posix()]
        doubt = None
        if others:
            doubt = f"{path} could be {file} or {others[0]}. Write its path from the corpus's folder."
        elif len(claims[file]) > 1:
            doubt = f"{file} fits rows that name different folders. Write each path from the corpus's folder."
        clip_id = clip.clip_id or _id(path, stems[path.stem] == 1) + part_suffix(clip.channel, clip.start_s)
        placed.append(replace(clip, clip_id=clip_id, audio=file, written=path.as_posix(), fault=clip.fault or doubt))
    return placed


def _id(path: PureWindowsPath, unique: bool) -> str:
    """Return a clip id for the path. An absolute path's folders are private, so they are kept only if needed."""
    name = PureWindowsPath(path.name) if path.anchor and unique else path
    return unicodedata.normalize("NFC", without_audio_suffix(name.as_posix()))


def _parts(path: Path | PureWindowsPath) -> tuple[str, ...]:
    return tuple(map(folded, path.parts))


class Files:
    def __init__(self, beside: Locate, under: Callable[[Path], list[Path]], levels: int = 0) -> None:
        self._beside, self._under, self._levels = beside, under, levels

    def find(self, written: str) -> list[Path]:
        """Return the file at the path, or else the files under the root whose paths end most like it."""
        path, places = PureWindowsPath(written), (Path("../" * up, written) for up in range(self._levels + 1))
        try:
            expected, *above = map(self._beside, places)
            if exact := next((file for file in (expected, *above) if file.is_file()), None):
                return [exact]
        except (OSError, RuntimeError):  # the cell is too long for a file name, or starts with `~` and no user
            return [Path(written[:100])]
        folders = _parts(path.parent)
        fits: dict[int, list[Path]] = defaultdict(list)
        for file, own in self._by_name.get(folded(path.name), []):
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(folders[::-1], own[::-1], strict=False))))
            # `monday/1.wav` is never `tuesday/1.wav`.
            if path.anchor or shared == min(len(folders), len(own)):
                fits[2 * shared + (shared == len(own))].append(file)
        return fits[max(fits)] if fits else [expected]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Path, tuple[str, ...]]]]:
        # A DVC experiment's copy holds only tracked files. Locating a missing file gives the main workspace's root.
        root = self._beside("absent.audio").parent
        index = defaultdict(list)
        for file in self._under(root):
            for name in (file.name, file.stem):
                index[folded(name)].append((file, _parts(file.parent.relative_to(root))))
        return index
