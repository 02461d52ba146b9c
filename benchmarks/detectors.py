"""Print the figures of docs/detectors.md. With --show, also print the flagged clips of the ordinary sets."""

import csv
import gzip
import hashlib
import json
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.methodologies.detectors import flag
from earmark.methodologies.text import tokens, without_tags

TEXT = Path(__file__).resolve().parents[2] / "shared/data/text"
DRAWS = 10_000

Pair = tuple[str, str]


class Verdict(NamedTuple):
    call: str
    flagged: bool
    labelled: bool


def is_held_out(call: str) -> bool:
    return hashlib.sha256(call.encode()).digest()[0] % 2 == 1


def halas(text: Path, *, held_out: bool) -> dict[str, list[Verdict]]:
    verdicts: dict[str, list[Verdict]] = {}
    with (text / "halas/halas.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    systems = [column.removesuffix("_prediction") for column in rows[0] if column.endswith("_prediction")]
    for row in rows:
        call, reference = Path(row["audio_id"]).stem.split("_")[1], row["corrected_reference_text"]
        if is_held_out(call) != held_out:
            continue
        part = "either flag, reference " + ("with words" if tokens(without_tags(reference)) else "without words")
        for system in systems:
            loop, hallucination, _ = flag(reference, row[f"{system}_prediction"], "en")
            spans = json.loads(row[f"{system}_hallucination_json"] or "[]")
            looping = any("Looping" in label for span in spans for label in span["labels"])
            either = Verdict(call, loop or hallucination, "Hallucination or looping" in row[f"{system}_label"])
            for name, verdict in ("loop", Verdict(call, loop, looping)), ("either flag", either), (part, either):
                verdicts.setdefault(name, []).append(verdict)
    return verdicts


def accuracy(verdicts: list[Verdict]) -> str:
    """Precision and recall, with 95% intervals from resampling whole calls."""
    calls = np.unique([verdict.call for verdict in verdicts], return_inverse=True)[1]
    counts = np.zeros((calls.max() + 1, 3), dtype=int)
    np.add.at(counts, calls, [(flagged and labelled, flagged, labelled) for _, flagged, labelled in verdicts])
    draws = counts[np.random.default_rng(0).integers(0, len(counts), (DRAWS, len(counts)))].sum(axis=1)
    right, figures = counts[:, 0].sum(), []
    for name, column in ("precision", 1), ("recall", 2):
        low, high = np.percentile(draws[:, 0] / np.maximum(draws[:, column], 1), [2.5, 97.5])
        total = counts[:, column].sum()
        figures.append(f"{name} {right / total:.3f} ({right}/{total}; {low:.2f}-{high:.2f})")
    return f"{len(counts)} calls, {len(verdicts)} outputs, {', '.join(figures)}"


def librispeech(folder: Path) -> Iterator[Pair]:
    references = dict(line.split("\t") for line in (folder / "references.tsv").read_text("utf-8").splitlines())
    for path in sorted(folder.glob("transcripts/*.json.gz")):
        for clip, hypothesis in json.loads(gzip.decompress(path.read_bytes())).items():
            yield references[clip], hypothesis


def fleurs(folder: Path) -> Iterator[Pair]:
    with tarfile.open(folder / "raw.tar.gz") as archive:
        for member in archive:
            if member.name.endswith(".json") and (file := archive.extractfile(member)):
                response = json.load(file)
                yield response["ref_text_raw"], response["text"]


def earnings(folder: Path) -> Iterator[Pair]:
    def read(path: Path) -> str:
        words = (line.split("|")[0] for line in gzip.decompress(path.read_bytes()).decode().splitlines()[1:])
        return " ".join(word for word in words if not word.startswith("<"))

    for reference in sorted(folder.glob("transcripts/nlp_references/*.nlp.gz")):
        for hypothesis in sorted(folder.glob(f"output/**/{reference.name}")):
            yield read(reference), read(hypothesis)


def firings(pairs: list[Pair], lang: str, *, show: bool) -> str:
    started = time.process_time()
    flags = [flag(*pair, lang) for pair in pairs]
    each_ms = 1000 * (time.process_time() - started) / len(pairs)
    fired: Counter[str] = Counter()
    for (reference, hypothesis), (loop, hallucination, _) in zip(pairs, flags, strict=True):
        fired.update(loop=loop, hallucination=hallucination)
        if show and (loop or hallucination):
            print(f"{'loop' if loop else 'hallucination'}\n  said:  {reference[:600]}\n  heard: {hypothesis[:600]}")
    shares = ", ".join(f"{name} {count} ({count / len(pairs):.3%})" for name, count in fired.items())
    return f"{len(pairs)} outputs, {shares}, {each_ms:.2f} ms of CPU each"


def main() -> None:
    for part, held_out in ("tuning", False), ("held out", True):
        for name, verdicts in sorted(halas(TEXT, held_out=held_out).items()):
            print(f"halas, {part}, {name}: {accuracy(verdicts)}")
    for name, read, lang, show in [
        ("librispeech-clean-raw", librispeech, "en", "--show" in sys.argv),
        ("fleurs-ru", fleurs, "ru", "--show" in sys.argv),
        ("earnings21-eval10", earnings, "en", False),
    ]:
        print(f"{name}: {firings(list(read(TEXT / name)), lang, show=show)}")


if __name__ == "__main__":
    main()
