"""Time and memory of v3 on Earnings-21's Eval-10 calls, beside Whisper's normalizer with jiwer in the same run.

python benchmarks/earnings.py
"""

import gzip
import resource
import time
from pathlib import Path

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

import earmark

DATA = Path(__file__).parents[2] / "shared/data/text/earnings21-eval10"


def transcript(path: Path) -> str:
    """An .nlp file has a token on each line. Those like <inaudible> are no speech."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [line.split("|") for line in lines][1:]
    return " ".join(row[0] + row[4].strip() for row in rows if not row[0].startswith("<"))


def calls() -> tuple[list[str], dict[str, list[str]]]:
    references = sorted((DATA / "transcripts/nlp_references").iterdir())
    folders = sorted({file.parent for file in (DATA / "output").rglob("*.nlp.gz")})
    systems = {str(f.relative_to(DATA / "output")): [transcript(f / call.name) for call in references] for f in folders}
    return list(map(transcript, references)), systems


def main() -> None:
    references, systems = calls()
    normalize = EnglishTextNormalizer()
    ours = theirs = 0.0
    print(f"{'system':32} {'v3':>6} {'whisper':>8}")
    for name, hypotheses in systems.items():
        start = time.process_time()
        wer = earmark.score(references, hypotheses, lang="en", methodology="v3").wer
        middle = time.process_time()
        baseline = jiwer.wer(list(map(normalize, references)), list(map(normalize, hypotheses)))
        ours, theirs = ours + middle - start, theirs + time.process_time() - middle
        print(f"{name:32} {wer:6.1%} {baseline:8.1%}")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"CPU time, v3 over the baseline: {ours / theirs:.2f} ({ours:.1f} s, {theirs:.1f} s). Peak: {peak_mb:.0f} MB."
    )


if __name__ == "__main__":
    main()
