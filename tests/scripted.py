"""Studies whose engines and conditions are shell scripts, which start much sooner than a worker process."""

import pytest

from earmark.cli import money, stages
from earmark.io.json_files import read_json, write_json

ASR = 'echo call >> "$TONES_CALLS"\necho red cat one\n'
COPY = 'echo ran >> ran.log\ncp "$1" "$2"\n'
ENGINE = "{kind: command, command: [sh, asr.sh, '{input}'], files: [asr.sh, model.bin]}"
CONDITION = "{kind: command, command: [sh, copy.sh, '{input}', '{output}'], files: [copy.sh, filter.bin]}"
CORPUS = "{kind: table, path: calls/clips.tsv, language: en}"


def study(bench, engine=ENGINE, condition=None, corpus=CORPUS, more=""):
    """The condition is named `mine`, and stands in place of `clean`."""
    conditions = f"mine: {condition}" if condition else "clean: {kind: clean}"
    (bench.root / "conf/study/calls.yaml").write_text(
        f"# @package _global_\nengines:\n  asr: {engine}\nconditions:\n  {conditions}\n"
        f"corpora:\n  calls: {corpus}\n{more}"
    )


def without_dvc(*_, **__):
    stages.plan_stage.callback()
    stages.prepare_stage.callback()


@pytest.fixture(name="scripted")
def scripted_bench(bench, monkeypatch):
    """`earmark plan` and `earmark approve` run their stages without DVC."""
    for name, text in {"asr.sh": ASR, "copy.sh": COPY, "model.bin": "weights", "filter.bin": "taps"}.items():
        (bench.root / name).write_text(text)
    study(bench)

    monkeypatch.setattr(money, "dvc_repro_here", without_dvc)
    return bench


def as_of_the_first_release(bench):
    """Take out of the manifest all that the first release did not write."""
    path = bench.root / "data/manifest/checksums.json"
    manifest = read_json(path)
    kept = ("weights:", "recordings:", "corpus:")
    sources = {key: value for key, value in manifest["sources"].items() if key.startswith(kept)}
    write_json({"sources": sources} | {key: manifest[key] for key in ("second_voices", "selections")}, path)
