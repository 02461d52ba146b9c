"""Finds the user's own files that an engine depends on: listed scripts and weights, or a model's folder."""

from collections.abc import Iterable
from pathlib import Path

from earmark.engines.base import Engine
from earmark.engines.model_files import FromFiles, matching
from earmark.engines.whisper import FasterWhisper
from earmark.io.file_states import files_in
from earmark.programs import Declared
from earmark.workspace import Locate

# A model's config or index may name further files to load, and a library may find an adapter beside them.
NAMED_ELSEWHERE = ["*config.json", "*.index.json", "*.safetensors", "adapter_model.*"]


class Tracer:
    """Wraps `locate` and records each path that is requested, which also reveals the files of a plugin."""

    def __init__(self, locate: Locate) -> None:
        self._locate = locate
        self.paths: dict[str, Path] = {}

    def __call__(self, written: str | Path) -> Path:
        path = self.paths[Path(written).as_posix()] = self._locate(written)
        return path


def paths_of(engine: Engine, traced: Tracer, locate: Locate) -> dict[str, Path]:
    """Return the files and folders that the engine names, present or not, keyed by their paths in the study.

    `traced` must already have been passed to the engine's `weights`. Hub model names are left out.
    """
    listed = {Path(name).as_posix(): locate(name) for name in engine.files} if isinstance(engine, Declared) else {}
    root = locate(".")
    found = {name: path for name, path in traced.paths.items() if not root.is_relative_to(path)}
    takes_hub_names = hasattr(engine, "model_revision") or hasattr(engine, "listener")
    return {name: path for name, path in found.items() if not (takes_hub_names and _is_hub_name(name, path))} | listed


def _is_hub_name(name: str, path: Path) -> bool:
    return name.count("/") == 1 and not name.startswith((".", "/", "~")) and not path.parent.is_dir()


def files_under(engine: Engine, paths: dict[str, Path]) -> dict[str, Path]:
    """Return the files at or under those paths that exist on this machine."""
    found = {name: path for name, path in paths.items() if path.is_file()}
    for name, folder in paths.items():
        if folder.is_dir():
            found |= {f"{name}/{file.relative_to(folder).as_posix()}": file for file in _model_files(engine, folder)}
    return found


def _model_files(engine: Engine, folder: Path) -> Iterable[Path]:
    if isinstance(engine, FromFiles | FasterWhisper):
        return matching(folder, [*engine.patterns(), *NAMED_ELSEWHERE])
    return files_in(folder).values()
