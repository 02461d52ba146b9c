"""What a methodology is, and its signature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from earmark.io.digests import digest
from earmark.methodologies import alignment
from earmark.methodologies.alignment import Counts, Pair
from earmark.methodologies.text import written_out

# Pairs that touch every rule and a tie in alignment. Editing them would change every signature.
PROBE = [
    ("The [noise] cat's well-known 21 hats", "the cat’s [music] well known twenty-one hats."),
    ("Ёжик вело[pause]дорожки 1042 Telegram", "ежик велодорожки одна тысяча сорок два телеграм дискорд"),
    ("Aşa 120 de ﬁre, İstanbul ǅ ½ 10²", "așa o sută douăzeci de fire i̇stanbul 1/2 102"),
    ("'s ochtends 2283 [a [b] c] (x) <y> [open", "s ochtends tweeduizend tweehonderddrieëntachtig x y open"),
    ("$4.50 at 7:30 p.m., 007, 3,000,000 or 8%", "four dollars fifty at seven thirty pm um 7 three million colour"),
    ("a b c d e f", "b a d c x x f f"),
    ("नमस्ते 你好 a\u00adb\u200bc", "नमस्ते 你 好 abc"),
    ("", "thank you"),
]


@dataclass(frozen=True)
class Methodology:
    name: str
    lang: str
    rules: Callable[[], object]  # the rules and their tables, as a JSON value
    count: Callable[[str, str], Counts]
    # The words of a reference and a hypothesis, as they are compared.
    normalized: Callable[[str, str], tuple[list[str], list[str]]]
    aligned: Callable[[str, str], list[Pair]]  # those words, paired as they were counted
    note: str | None = None  # a caveat to show beside its figures

    @cached_property
    def signature(self) -> str:
        probed = [(self.normalized(*pair), self.count(*pair)) for pair in PROBE]
        return f"{self.name}:{self.lang}:{digest(self.rules(), probed)[:8]}"

    def character_errors(self, reference: str, hypothesis: str) -> int:
        return alignment.character_errors(*self.normalized(reference, hypothesis))

    @lru_cache(maxsize=4)  # noqa: B019 - methodologies live as long as the process
    def ref_characters(self, reference: str) -> int:
        return len(written_out(self.normalized(reference, "")[0]))
