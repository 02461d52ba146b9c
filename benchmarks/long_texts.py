"""CPU time and peak memory of scoring one long pair, as its length doubles.

python benchmarks/long_texts.py [CASE ...] [--methodology NAME] [--command]

Each figure comes from a new process. It covers `earmark.score` with the counts, `wer_raw`, `cer`, and `entities` with
two terms, after a short pair has loaded the grammars. With `--command` it covers the process of `earmark score`.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

WORDS = (12_500, 25_000, 50_000, 100_000)
LOOPS = (2_500, 5_000, 10_000, 20_000)
UNITS = {"number": "100", "word": "thanks", "phrase": "revenue rose by 5%."}
SHORT = "our revenue in 2019 was about five million dollars"
CPU_LIMIT_S = 90

Pair = tuple[str, str]


@cache
def _calls() -> tuple[list[list[str]], list[list[str]]]:
    from earnings import calls

    references, systems = calls()
    return [text.split() for text in references], [text.split() for text in systems["microsoft"]]


def real(words: int) -> Pair:
    """The same share of each Earnings-21 call and of Microsoft's output for it, joined. The most is 96,471 words."""
    said, heard = (
        " ".join(word for call in side for word in call[: len(call) * words // WORDS[-1]]) for side in _calls()
    )
    return said, heard


def synthetic(words: int) -> Pair:
    """Every twentieth word is a number, and a tenth of all words are substituted, deleted or followed by another."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("bcdfglmnprstaeiou", k=rng.randint(3, 7))) for _ in range(5_000)]
    said = [rng.choice(vocabulary) if at % 20 else str(rng.randrange(2_000)) for at in range(words)]
    heard = [
        rng.choice([rng.choice(vocabulary), "", f"{word} {rng.choice(vocabulary)}"]) if rng.random() < 0.1 else word
        for word in said
    ]
    return " ".join(said), " ".join(heard)


def near_perfect(words: int) -> Pair:
    """The hypothesis differs only in spelling out at its end a name that both sides have near each end."""
    text = f"Here is the news from the FBI. {real(words)[0]} The FBI has no more to say."
    return f"{text} FBI", f"{text} F B I"


def looping(unit: str, loops: int) -> Pair:
    return SHORT, f"{SHORT} {f'{unit} ' * loops}"


def looping_in_call(unit: str, loops: int, words: int = WORDS[0]) -> Pair:
    """The engine hears half of a long recording, and then loops."""
    said, heard = real(words)
    return said, f"{heard[: len(heard) // 2]} {f'{unit} ' * loops}"


CASES: dict[str, tuple[Callable[[int], Pair], tuple[int, ...]]] = {
    "calls": (real, WORDS),
    "synthetic": (synthetic, WORDS),
    "near-perfect": (near_perfect, WORDS),
    **{f"short-{name}": (partial(looping, unit), LOOPS) for name, unit in UNITS.items()},
    **{f"long-{name}": (partial(looping_in_call, unit), LOOPS) for name, unit in UNITS.items()},
    "both-grow": (lambda loops: looping_in_call(UNITS["number"], loops, 5 * loops), LOOPS),
}


def score_here(folder: Path, methodology: str) -> None:
    import earmark

    for reference, hypothesis in [("call 5", "call 6"), [(folder / n).read_text() for n in ("said.txt", "heard.txt")]]:
        start = time.process_time()
        score = earmark.score([reference], [hypothesis], "en", methodology)
        _ = score.wer_raw, score.cer, score.entities(["revenue", "cash flow"])
    print(time.process_time() - start)


def measure(pair: Pair, methodology: str, *, command: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in zip(("said.txt", "heard.txt"), pair, strict=True):
            Path(folder, name).write_text(text)
        Path(folder, "pair.jsonl").write_text(json.dumps({"id": "a", "reference": pair[0], "hypothesis": pair[1]}))
        arguments = ["-m", "earmark", "score", f"{folder}/pair.jsonl", "--lang", "en"]
        process = subprocess.Popen(
            [sys.executable, *(arguments if command else [__file__, "--here", folder]), "--methodology", methodology],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (CPU_LIMIT_S, CPU_LIMIT_S))
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        return f"stopped after {usage.ru_utime:.0f} s"
    cpu_s = usage.ru_utime + usage.ru_stime if command else float(output)
    return f"{cpu_s:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--methodology", default="v3")
    parser.add_argument("--command", action="store_true")
    parser.add_argument("--here", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        score_here(options.here, options.methodology)
        return
    for name in options.cases or CASES:
        make, sizes = CASES[name]
        figures = [measure(make(size), options.methodology, command=options.command) for size in sizes]
        print(f"| `{name}` | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
