"""DVC's records: the pointer of a single file, the cache, and dvc.lock."""

import hashlib
import json
import logging
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from earmark.io.files import replacing, scratch_for
from earmark.tables import read_yaml
from earmark.workspace import STAGES, project_of

POINTER = "outs:\n- md5: {md5}\n  size: {size}\n  hash: md5\n  path: {name}\n"


class Cache:
    """The cache of the DVC project that a folder is in. Outside a DVC project it holds nothing."""

    def __init__(self, folder: Path) -> None:
        from dvc.config import Config
        from dvc_data.hashfile.db.local import LocalHashFileDB
        from dvc_objects.fs.local import localfs

        root = project_of(folder)
        self._exists = (root / ".dvc").is_dir()
        settings = Config(str(root / ".dvc"))["cache"] if self._exists else {}
        self.folder = Path(settings.get("dir") or root / ".dvc/cache", "files/md5")
        self._objects = LocalHashFileDB(localfs, str(self.folder), shared=settings.get("shared"))

    def path(self, md5: str) -> Path:
        return self.folder / md5[:2] / md5[2:]

    def add(self, file: Path, md5: str) -> None:
        if self._exists:
            self._objects.add(str(file), self._objects.fs, md5)

    def track(self, file: Path) -> None:
        """Do what `dvc add` does for a file that git ignores. That command cannot run while a stage does."""
        self.add(file, md5 := md5_of(file))
        with replacing(pointer_of(file)) as scratch:
            scratch.write_bytes(POINTER.format(md5=md5, size=file.stat().st_size, name=file.name).encode())

    def discard(self, file: Path) -> None:
        """Remove a file, its pointer and its copy in the cache."""
        pointer_of(file).unlink(missing_ok=True)
        if file.exists():
            cached = self.path(md5_of(file))
            self.remove(file)  # first, since it may be a link to the cache
            self.remove(cached)

    @staticmethod
    def detach(files: Iterable[Path], objects: Collection[Path]) -> None:
        """Replace links to these objects with copies. DVC makes such links under `cache.type = symlink`."""
        targets = {each.resolve() for each in objects}
        for link in [file for file in files if file.is_symlink() and file.resolve() in targets]:
            with replacing(link) as scratch:
                shutil.copyfile(link, scratch)

    @staticmethod
    def remove(path: Path) -> None:
        if path.exists():
            path.chmod(0o644)  # DVC makes its objects read-only, and Windows does not delete those
            path.unlink()


def pointer_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.dvc")


def md5_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def locked_stages(root: Path) -> dict[str, Any]:
    lock = read_yaml(root / "dvc.lock") if (root / "dvc.lock").exists() else None
    return dict((lock or {}).get("stages") or {})


def differs_from_lock(root: Path, stage: str, folder: str) -> bool:
    """Return whether dvc.lock records other content for a flat folder that a stage writes."""
    files = sorted((root / folder).glob("[!.]*"))
    listing = json.dumps([{"md5": md5_of(file), "relpath": file.name} for file in files])
    found = f"{hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest()}.dir"
    outputs = locked_stages(root).get(stage, {}).get("outs", [])
    return any(out["path"] == folder and out["md5"] != found for out in outputs)


def record_outputs(root: Path) -> None:
    """Record the stages' outputs in dvc.lock and the cache.

    Unlike `dvc commit`, this leaves the recorded dependencies as they are, so an outdated stage stays outdated.
    """
    if (locked := locked_stages(root).keys() & STAGES.keys()) and (project_of(root) / ".dvc").is_dir():
        from dvc.dvcfile import load_file
        from dvc.repo import Repo

        logging.getLogger("dvc").setLevel(logging.ERROR)
        with Repo(str(project_of(root))) as repo, repo.lock:
            pipeline = load_file(repo, str(root / "dvc.yaml"))
            stages = [pipeline.stages[name] for name in sorted(locked)]
            for stage in stages:
                stage.save_outs(allow_missing=True)
                stage.commit(allow_missing=True, relink=False)
            pipeline.dump_stages(stages, update_pipeline=False)


def record_as_not_run(root: Path, stages: Collection[str]) -> None:
    """Record these stages in dvc.lock with empty outputs and no dependencies, so that they run and push nothing.

    A stage with no record at all would make `dvc pull` fail.
    """
    if not (stages and (project_of(root) / ".dvc").is_dir()):
        return
    lock: Any = read_yaml(root / "dvc.lock", "rt") if (root / "dvc.lock").exists() else {"schema": "2.0", "stages": {}}
    with scratch_for(project_of(root) / ".dvc/tmp/empty") as listing:
        listing.write_bytes(b"[]")
        Cache(root).add(listing, empty := f"{md5_of(listing)}.dir")
    for name in stages:
        outputs = [
            {"path": f"data/{each}", "hash": "md5", "md5": empty, "size": 0, "nfiles": 0} for each in STAGES[name]
        ]
        lock["stages"][name] = {"cmd": f"earmark stage {name}", "outs": outputs}
    with replacing(root / "dvc.lock") as scratch:
        YAML().dump(lock, scratch)
