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
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from earmark.analysis import flags
from earmark.methodologies import load
from earmark.methodologies.detectors import detect, flag
from earmark.methodologies.text import tokens, without_tags
from earmark.scoring.clips import EVENTS

TEXT = Path(__file__).resolve().parents[2] / "shared/data/text"
DRAWS = 10_000
PIECE_WORDS = 75  # about 30 seconds
LOOPS = ["the " * 12, "and so on " * 5, "we will see you next time " * 30]
INVENTIONS = [
    "thanks for watching",
    "please subscribe to my channel",
    "subtitles were made by the community",
    "he took the umbrella and left before the rain had stopped",
    "my sister keeps bees in her garden",
]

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


def earnings(folder: Path) -> dict[str, list[Pair]]:
    """Each system's calls. A reference keeps its tags, such as [inaudible], in the brackets that Earmark reads."""

    def read(path: Path) -> list[str]:
        return [line.split("|")[0] for line in gzip.decompress(path.read_bytes()).decode().splitlines()[1:]]

    calls: dict[str, list[Pair]] = {}
    for reference in sorted(folder.glob("transcripts/nlp_references/*.nlp.gz")):
        said = " ".join(read(reference)).replace("<", "[").replace(">", "]")
        for path in sorted(folder.glob(f"output/**/{reference.name}")):
            system = "/".join(path.relative_to(folder / "output").parts[:-1]).removesuffix("/nlp")
            calls.setdefault(system, []).append((said, " ".join(word for word in read(path) if word[:1] != "<")))
    return calls


def pieces(call: Pair, *, blind: bool = False) -> list[Pair]:
    """Cut both texts between right words. A blind cut may fall among errors, and give a word to the wrong piece."""
    said, heard = (text.split() for text in call)
    starts = [(0, 0)]
    for block in Levenshtein.opcodes([word.lower() for word in said], [word.lower() for word in heard]):
        margin = 0 if blind else 1
        for at in range(block.src_start + margin, block.src_end):
            if at - starts[-1][0] >= PIECE_WORDS and (blind or block.tag == "equal"):
                starts.append((at, min(block.dest_start + at - block.src_start, block.dest_end)))
    edges = pairwise([*starts, (len(said), len(heard))])
    return [(" ".join(said[a:b]), " ".join(heard[c:d])) for (a, c), (b, d) in edges]


def planted(call: Pair, rng: np.random.Generator) -> Pair:
    """Put each of the loops and inventions at a random position of the hypothesis."""
    heard, texts = call[1].split(), [*LOOPS, *INVENTIONS]
    for at, text in sorted(zip(rng.integers(len(heard), size=len(texts)), texts, strict=True), reverse=True):
        heard.insert(at, text)
    return call[0], " ".join(heard)


def events(pairs: list[Pair]) -> np.ndarray:
    return np.array([detect(*pair, "en")[1] for pair in pairs])


def rates(calls: list[Pair]) -> str:
    found = pl.DataFrame(events(calls), EVENTS, orient="row").with_columns(
        loop=pl.col("loop_events") > 0,
        hallucination=pl.col("hallucination_events") > 0,
        second_voice=None,
        speaker=None,
        ref_words=pl.Series([load("v3", "en").count(said, "").ref_words for said, _ in calls]),
    )
    figures = flags.figures(found, "sign-flip")
    return ", ".join(
        "{} {} ({:.3f} per 1,000 words; {:.3f}-{:.3f})".format(
            name, figures[f"{name}_events"], *(figures[f"{name}_per_1000_words{end}"] for end in ("", "_low", "_high"))
        )
        for name in flags.WITH_EVENTS
    )


def long_calls(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for system, calls in earnings(folder).items():
        print(f"{system}, whole: {rates(calls)}")
        spoilt = [planted(call, rng) for call in calls]
        for name, pairs in {
            "in pieces": [piece for call in calls for piece in pieces(call)],
            "in pieces cut blindly": [piece for call in calls for piece in pieces(call, blind=True)],
            "without the references' tags": [(without_tags(said), heard) for said, heard in calls],
            f"with {len(calls) * len(LOOPS)} and {len(calls) * len(INVENTIONS)} planted": spoilt,
            "planted, in pieces": [piece for call in spoilt for piece in pieces(call)],
        }.items():
            print(f"{system}, {name}: loops and hallucinations {events(pairs).sum(axis=0)}")


def firings(pairs: list[Pair], lang: str, *, show: bool) -> str:
    started = time.process_time()
    found = [flag(*pair, lang) for pair in pairs]
    each_ms = 1000 * (time.process_time() - started) / len(pairs)
    fired: Counter[str] = Counter()
    for (reference, hypothesis), (loop, hallucination, _) in zip(pairs, found, strict=True):
        fired.update(loop=loop, hallucination=hallucination)
        if show and (loop or hallucination):
            print(f"{'loop' if loop else 'hallucination'}\n  said:  {reference[:600]}\n  heard: {hypothesis[:600]}")
    shares = ", ".join(f"{name} {count} ({count / len(pairs):.3%})" for name, count in fired.items())
    return f"{len(pairs)} outputs, {shares}, {each_ms:.2f} ms of CPU each"


def main() -> None:
    for part, held_out in ("tuning", False), ("held out", True):
        for name, verdicts in sorted(halas(TEXT, held_out=held_out).items()):
            print(f"halas, {part}, {name}: {accuracy(verdicts)}")
    for name, read, lang in ("librispeech-clean-raw", librispeech, "en"), ("fleurs-ru", fleurs, "ru"):
        print(f"{name}: {firings(list(read(TEXT / name)), lang, show='--show' in sys.argv)}")
    long_calls(TEXT / "earnings21-eval10")


if __name__ == "__main__":
    main()
