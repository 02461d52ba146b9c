"""Make a small workspace and its bundle, which every later Earmark must open, in tests/formats and tests/bundles.

python scripts/make_fixture.py

Only a fixture that is absent is made. Delete one to replace it, and only if it was never released.
"""

import os
import platform
import re
import sqlite3
import subprocess
import sys
import sysconfig
import tarfile
from contextlib import asynccontextmanager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import soundfile

from earmark import methodologies
from earmark.analysis import comparison
from earmark.config import scaffold
from earmark.io.versions import FORMAT_VERSION

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "plugin")]

from providers import KEY, Script, serving  # noqa: E402
from providers.openai import files  # noqa: E402
from providers.sockets import http_port  # noqa: E402
from tones import speak  # noqa: E402

# The toy engine fails on `boom`.
SENTENCES = [
    "red cat one",
    "green dog two",
    "blue fox three",
    "sun red two",
    "cat dog fox",
    "one two green",
    "red boom",
]
IMPORTED = ["Red cat 1.", "green frog two", "blue fox", "sun red two", "cat dog fox", "one two green", "red boom"]
# Every clip is under a second long, so a call costs a dollar.
STUDY = """# @package _global_
defaults:
  - /conditions: [clean]
  - _self_
engines:
  tones: {kind: tones, model: model.txt}
  paid:
    kind: openai-compatible
    url: URL
    model: whisper-1
    revision: "1"
    key_variable: FIXTURE_KEY
    concurrency: 1
    price: {amount: 60, per_s: 60, step_s: 1, currency: USD, date: 2026-01-01}
corpora:
  calls: {kind: table, path: calls/clips.tsv, language: en, licence: CC0-1.0, origin: Earmark's tests}
"""
KEPT = ["params.yaml", "dvc.yaml", "dvc.lock", "conf", "calls", "model.txt", "data", ".earmark"]
# What is rebuilt from the rest, or is of this machine.
LEFT_OUT = [
    "data/report",
    ".earmark/built",
    ".earmark/*.lock",
    ".earmark/*.json",
    ".earmark/*.txt",
    "consent/*",
    "results/.*",
]


@asynccontextmanager
async def provider():
    async with http_port([files(Script("answer", "empty"))]) as url:
        yield f"{url}/v1"


def fill(root: Path, url: str) -> None:
    (root / "calls").mkdir()
    for index, text in enumerate(SENTENCES):
        soundfile.write(root / f"calls/{index}.wav", speak(text), 16_000)
    rows = (f"{index}.wav\t{text}\tspeaker-{index}\n" for index, text in enumerate(SENTENCES))
    (root / "calls/clips.tsv").write_text("audio\ttext\tspeaker\n" + "".join(rows))
    (root / "old.tsv").write_text("id\thypothesis\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(IMPORTED)))
    (root / "model.txt").write_text("one 1\n")
    for study in (root / "conf/study").iterdir():
        study.unlink()
    (root / "conf/study/calls.yaml").write_text(STUDY.replace("URL", url))
    chosen = (root / "params.yaml").read_text().replace("study: demo", "study: calls")
    (root / "params.yaml").write_text(re.sub(r"(?m)^methodology: \S+", "methodology: v2", chosen))


def run(root: Path, *commands: str) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_", "DVC_"))} | {
        "PYTHONPATH": str(TESTS / "plugin"),
        "TONES_CALLS": os.devnull,
        "FIXTURE_KEY": KEY,
    }
    earmark = Path(sysconfig.get_path("scripts"), "earmark")
    for command in commands:
        subprocess.run([earmark, *command.split()], cwd=root, env=environment, check=True)
    with closing(sqlite3.connect(root / ".earmark/journal.sqlite")) as journal:
        journal.execute("VACUUM")


def pack(root: Path, names: list[str], target: Path) -> None:
    if target.exists():
        print(f"{target} exists, and stays.")
        return
    private = [str(root.parent), str(Path.home()) + os.sep, str(TESTS.parent), sys.prefix, platform.node(), KEY]
    paths = (path for name in names for path in sorted([root / name, *(root / name).rglob("*")]) if path.is_file())
    kept = [p for p in paths if not any(each.match(left) for each in (p, p.parent) for left in LEFT_OUT)]
    for path in kept:
        content = pl.read_parquet(path).write_json().encode() if path.suffix == ".parquet" else path.read_bytes()
        if found := [text for text in private if text.encode() in content]:
            sys.exit(f"{path.relative_to(root)} holds {found[0]}. Keep that out of the stored data.")
    target.parent.mkdir(exist_ok=True)
    with tarfile.open(target, "w:xz") as archive:
        for path in kept:
            member = tarfile.TarInfo(path.relative_to(root).as_posix())
            member.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(member, file)
    print(f"Wrote {target}: {target.stat().st_size // 1000} KB.")


def main() -> None:
    with TemporaryDirectory() as scratch, serving(provider()) as url:
        root = Path(scratch, "workspace")
        scaffold.init(root)
        fill(root, url)
        run(root, "import old.tsv", "approve --max-cost 7 --yes", "run")
        pack(root, KEPT, TESTS / f"formats/format-{FORMAT_VERSION}.tar.xz")
        run(root, f"rescore --methodology {methodologies.DEFAULT}", "publish bundle")
        pack(root, ["bundle"], TESTS / f"bundles/statistics-{comparison.VERSION}.tar.xz")


if __name__ == "__main__":
    main()
