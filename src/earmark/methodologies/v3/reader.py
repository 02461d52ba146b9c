"""Reading a text into slots: plain words, and spans that have several readings."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import add, itemgetter

import regex

from earmark.methodologies.text import INITIALS, LETTERS, UNSPACED, ascii_tokens, within_limit, without_tags
from earmark.methodologies.v3 import characters, lattice, romans
from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.lattice import NOTHING, Part, Slot, Span, alt, as_written, joined, marked, opt
from earmark.methodologies.v3.notations import Notations
from earmark.methodologies.v3.quantities import Quantities
from earmark.methodologies.v3.revised import Revised
from earmark.methodologies.v3.revised_quantities import RevisedQuantities

TOKEN = regex.compile(
    rf"""
      (?=[{UNSPACED}])\X                                   # a character of a script without spaces
    | (?<!\w)\p{{L}}{INITIALS}                             # u.s.a
    | {LETTERS}(?:'{LETTERS})*
    | (?:(?<![\w)%])[-+])?\d+(?:[.,:/^]\d+)*               # digits that no grammar has taken
    | (?<=\p{{L}}{{2}})\.(?=\p{{L}}{{2}})                  # the dot of an address
    | [\p{{Sc}}&+%=@°§×±‰№] | \#(?=\ ?$) | (?<=\ )[<>](?=\ )
    """,
    regex.VERBOSE | regex.V1,
)
ALTERNATIVES = regex.compile(r"\{([^{}]*/[^{}]*)\}")
SPACED_SLASH = regex.compile(r"(?<!\S)/(?!\S)")
CYRILLIC_ROMAN = regex.compile(r"\b[ХІIVX]{2,}\b")
DIGIT = regex.compile(r"\d")
STRESS = regex.compile(r"(?<=[аеиоуыэюяё])\u0301")
LONGEST_JOIN = 6
FEW_WORDS = 200


class _Prefixes:
    """Tests whether a string is a prefix of one of these words."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = sorted(set(words))

    def __contains__(self, text: str) -> bool:
        at = bisect_left(self._words, text)
        return at < len(self._words) and self._words[at].startswith(text)


def split_choices(part: str) -> list[str]:
    """Split the inside of `{a / b}`. If a slash has spaces around it, other slashes belong to the choices."""
    return SPACED_SLASH.split(part) if SPACED_SLASH.search(part) else part.split("/")


def with_choices(reference: str, read: Callable[[str], Sequence[Slot]]) -> list[Slot]:
    """Read a reference, with one span for each `{a / b}`."""
    slots: list[Slot] = []
    for index, part in enumerate(ALTERNATIVES.split(reference)):
        if index % 2:
            readings = (NOTHING if each.strip() == "@" else joined(read(each)) for each in split_choices(part))
            slots.append(Span(part, alt(*readings)))
        else:
            slots += read(part)
    return slots


def _around(pattern: regex.Pattern[str], span: Span, part: str | Span) -> list[str | Span]:
    """Split a text part at each match of the pattern, and put the span in place of the match."""
    return [piece for text in pattern.split(part) for piece in (span, text)][1:] if isinstance(part, str) else [part]


class Reader:
    def __init__(self, language: Language | None, rules: frozenset[str], aliases: Iterable[Sequence[str]]) -> None:
        """Without a language, only the steps that suit any language apply."""
        self._language, self._rules = language, rules
        self._quantities: Quantities | None = None
        self._notations: Notations | None = None
        if isinstance(language, Revised) and "numbers" in rules:
            self._quantities = RevisedQuantities(language)
            self._notations = Notations(language, rules, lambda text: self._slots(self._digits_and_text(text)))
        elif language and "numbers" in rules:
            self._quantities = Quantities(language)
        self._word = lru_cache(maxsize=200_000)(self._read_word)
        self._hesitation = regex.compile(language.HESITATION if language else "(?!)")
        self._hesitations: set[str] = set()  # the hesitations among the words read so far
        self._in_context = [
            (regex.compile(p), token) for p, token in (language.MARKED_BY_CONTEXT if language else {}).items()
        ]
        self._phrases: dict[str, list[tuple[list[str], Span]]] = {}
        # Aliases with digits, such as GPT-4, have to be found before the digits are read as a quantity.
        self._digit_aliases: list[tuple[regex.Pattern[str], Span]] = []
        groups = list(aliases) if "aliases" in rules else []
        spellings = [written for group in groups for written in group]
        if language and "compounds" in rules:
            groups += [[apart, apart.replace(" ", "")] for apart in language.COMPOUNDS]
        if language and "spelling" in rules:
            groups += language.VARIANTS
        self._learn(groups, language.ABBREVIATIONS if language and "abbreviations" in rules else {})
        if self._notations:
            self._notations.keep_whole(spellings)

    def reference(self, text: str) -> list[Slot]:
        text = without_tags(text) if "tags" in self._rules else text
        if "alternatives" not in self._rules or "{" not in text:
            return self.hypothesis(text)
        return with_choices(text, self.hypothesis)

    def hypothesis(self, text: str) -> list[Slot]:
        within_limit(text)
        if "characters" in self._rules:
            cyrillic = bool(self._language and self._language.CYRILLIC)
            text = characters.unified(text)
            if cyrillic:
                text = CYRILLIC_ROMAN.sub(lambda match: match[0].translate(characters.TO_LATIN), text)
            text = characters.without_lookalikes(text, cyrillic=cyrillic)
        else:
            text = unicodedata.normalize("NFKC", text)
        slots = self._slots(self._quantities_and_text(text))
        if self._notations:
            slots = self._notations.beside_numbers(slots)
        if self._language and self._language.UNJOINED:
            slots = list(self._unjoined(slots, self._language.UNJOINED))
        return slots

    def opened(self, slots: list[Slot], other: list[Slot]) -> list[Slot]:
        """Return the slots, adding a split reading to each compound that the other text writes as separate words."""
        if not (slots and other and self._language and "compounds" in self._rules):
            return slots
        words, own = as_written(other), as_written(slots)
        # Find the adjacent words that together begin one of our words. For a short text, searching one string of all
        # our words is the fastest way.
        apart, vocabulary = {}, " ".join(set(own)) if len(own) < FEW_WORDS else _Prefixes(own)
        for start in [at for at, pair in enumerate(map(add, words, words[1:])) if pair in vocabulary]:
            for stop in range(start + 2, min(start + LONGEST_JOIN, len(words)) + 1):
                if self._language.joins(words[start:stop]):
                    apart["".join(words[start:stop])] = " ".join(words[start:stop])
                elif len(words[stop - 1]) > 1:
                    break

        def open_up(slot: Slot) -> Slot:
            written = slot if isinstance(slot, str) else slot.written
            return Span(written, alt(joined([slot]), apart[written])) if written in apart else slot

        return list(map(open_up, slots)) if apart else slots

    def _learn(self, groups: Iterable[Sequence[str]], abbreviations: dict[str, list[str]]) -> None:
        readings: dict[tuple[str, ...], list[Part]] = {}
        coded = []
        for group in groups:
            spoken = [
                joined(self.hypothesis(each)) if DIGIT.search(each) else " ".join(self._plain_words(each))
                for each in group
            ]
            for written in group:
                if DIGIT.search(written):
                    pieces = regex.findall(r"\d+|[\p{L}\p{M}]+", characters.unified(written).lower())
                    coded.append(
                        (regex.compile(rf"(?<!\w){'[ .-]?'.join(pieces)}(?!\w|[.,]\d)"), Span(written, alt(*spoken)))
                    )
                else:
                    spelling = self._plain_words(written)
                    readings.setdefault(spelling, [" ".join(spelling)]).extend(spoken)
        self._digit_aliases = coded
        for short, longer in abbreviations.items():
            spelling = self._plain_words(short)
            readings.setdefault(spelling, [" ".join(spelling)]).extend(longer)
        for spelling in sorted(readings, key=len, reverse=True):
            span = Span(" ".join(spelling), alt(*readings[spelling]))
            self._phrases.setdefault(spelling[0], []).append((list(spelling), span))

    def _plain_words(self, text: str) -> tuple[str, ...]:
        return tuple(self._canonical(token) for token in TOKEN.findall(characters.unified(text).lower()))

    def _quantities_and_text(self, text: str) -> Iterator[str | Span]:
        found: list[romans.Found] = []
        if self._language and self._quantities and not self._language.only_cardinals:
            found += romans.small(text, self._language)
        if self._notations:
            found += self._notations.found(text)
        done = 0
        for start, stop, span in sorted(found, key=itemgetter(0)):
            if start >= done:
                yield from self._digits_and_text(text[done:start])
                yield span
                done = stop
        yield from self._digits_and_text(text[done:])

    def _slots(self, parts: Iterable[str | Span]) -> list[Slot]:
        slots: list[Slot] = []
        for part in parts:
            slots += self._words(part) if isinstance(part, str) else [part]
        return slots

    def _digits_and_text(self, text: str) -> Iterator[str | Span]:
        text = text.lower().replace("i\u0307", "i")
        for pattern, token in self._in_context:
            text = pattern.sub(token, text)
        parts: list[str | Span] = [text]
        for alias, span in self._digit_aliases:
            parts = [piece for part in parts for piece in _around(alias, span, part)]
        for part in parts:
            if isinstance(part, str) and self._quantities and DIGIT.search(part):
                yield from self._quantities.split(part)
            else:
                yield part

    def _words(self, text: str) -> list[Slot]:
        plain = text.isascii() and not characters.NOT_PLAIN.search(text)
        slots = list(map(self._word, ascii_tokens(text) if plain else TOKEN.findall(text)))
        keys = as_written(slots)
        if self._phrases.keys().isdisjoint(keys) and self._hesitations.isdisjoint(keys):
            return slots
        read: list[Slot] = []
        done = 0
        for at in [at for at, key in enumerate(keys) if key in self._phrases]:
            for spelling, span in self._phrases[keys[at]]:
                if at >= done and keys[at : at + len(spelling)] == spelling:
                    own = slots[at : at + len(spelling)]
                    wider = span if own == spelling else Span(span.written, alt(joined(own), span.lattice))
                    read += [*slots[done:at], wider]
                    done = at + len(spelling)
                    break
        read += slots[done:]
        # Listed phrases come first, so that the "uh" of "uh-huh" is no hesitation.
        if self._hesitations.isdisjoint(keys):
            return read
        return [slot for slot in read if not (isinstance(slot, str) and slot in self._hesitations)]

    def _canonical(self, token: str) -> str:
        if self._language and "characters" in self._rules:
            token = self._language.letters(token)
        return self._language.spelling(token) if self._language and "spelling" in self._rules else token

    def _read_word(self, token: str) -> Slot:
        language = self._language
        word = self._canonical(token)
        if not language:
            return word
        if token in language.SYMBOLS or (token in language.CURRENCIES and not token.isalpha()):
            spoken = alt(*language.SYMBOLS.get(token) or language.CURRENCIES[token].name.split(" / "))
            return Span(token, opt(spoken) if token == "." else spoken)
        if "." in word and not DIGIT.search(word):
            return Span(word, alt(word.replace(".", ""), word.replace(".", " ")))
        if stress := STRESS.search(token):
            return Span(word, marked(f"stress {stress.start()}", word))
        if self._quantities and len(parts := language.split(word)) > 1:
            return Span(word, alt(word, " ".join(parts)))
        if isinstance(language, Revised) and "abbreviations" in self._rules and (letters := language.by_letters(word)):
            return Span(word, alt(word, letters))
        if "hesitations" in self._rules and self._hesitation.fullmatch(word):
            self._hesitations.add(word)
        return word

    def _unjoined(self, slots: list[Slot], joints: dict[str, str]) -> Iterator[Slot]:
        for before, slot in zip(["", *slots], slots, strict=False):
            if isinstance(before, str) and before in joints and isinstance(slot, Span):
                narrowed = Span(slot.written, lattice.without(slot.lattice, joints[before]))
                # The `&` of "tussen &" has no reading without "en", so it keeps that one.
                yield narrowed if lattice.shortest(narrowed) <= len(narrowed.lattice.arcs) else slot
            else:
                yield slot
