"""Print how many written and spoken forms of the same speech a methodology accepts, and how many errors it hides.

Usage: spellings.py [METHODOLOGY] [LANGUAGE...] [--held-out] [--show]. A third of the pairs, chosen by a hash of their
ids, is held out: the grammars were written without sight of them.
"""

import hashlib
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from earmark.methodologies import load

PAIRS = Path(__file__).resolve().parents[2] / "shared/data/text/outside-pairs"


def is_held_out(pair: dict[str, str]) -> bool:
    return hashlib.sha256(pair.get("origin", pair["id"]).encode()).digest()[0] % 3 == 0


def read(file: Path) -> Iterator[dict[str, str]]:
    """Whether `$6.8` may be said with no "dollars" is a matter of policy, so that class is left out."""
    pairs = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    return (pair for pair in pairs if pair["class"] != "money-unsaid")


def errors(methodology: str, pair: dict[str, str]) -> tuple[int, int]:
    """Return the errors with the spoken form as the reference, and with the written one."""
    count = load(methodology, pair["lang"]).count
    return count(pair["spoken"], pair["written"]).errors, count(pair["written"], pair["spoken"]).errors


def main(arguments: list[str]) -> None:
    methodology, *languages = [each for each in arguments if not each.startswith("--")] or ["v3.1"]
    for name, wrong, verb in (("pairs", any, "accepted"), ("negatives", lambda found: not all(found), "charged")):
        total, right = Counter[str](), Counter[str]()
        for pair in read(PAIRS / f"{name}.jsonl"):
            if is_held_out(pair) != ("--held-out" in arguments) or pair["lang"] not in (languages or [pair["lang"]]):
                continue
            total[pair["lang"]] += 1
            if not wrong(errors(methodology, pair)):
                right[pair["lang"]] += 1
            elif "--show" in arguments:
                print(name, pair["lang"], pair["class"], pair["written"], pair["spoken"], sep=" | ")
        for lang, count in sorted(total.items()):
            print(f"{lang}: {right[lang]} of {count} {name} {verb} ({right[lang] / count:.1%})")


if __name__ == "__main__":
    main(sys.argv[1:])
