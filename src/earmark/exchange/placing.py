"""Setting timed hypotheses against references as NIST's tools do: words go to segments, and alternatives are chosen."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

from earmark.exchange.entries import Entry, scored, without_audio_suffix

ALTERNATION = re.compile(r"\{ ([^{}]* / [^{}]*) \}")
WORD = re.compile(r"\w+(?:'\w+)*")
# The number of ways of sharing out overlapped words that are followed at once.
BEAM = 64

Track = tuple[str, str]  # a recording and one of its channels
# The words that were matched so far, latest first: (word, segment, place in the segment, the earlier ones).
Matches = tuple[int, int, int, "Matches"] | None


def tracks(timed: Iterable[Entry]) -> dict[Track, list[Entry]]:
    """Group words or segments by recording and channel, in any case, and sort them by time."""
    found = defaultdict(list)
    for entry in sorted(timed, key=lambda entry: entry.start_s):
        found[without_audio_suffix(str(entry.recording)).casefold(), str(entry.channel).casefold()].append(entry)
    return dict(found)


def by_segment(words: Sequence[Entry], segments: Sequence[Entry]) -> list[Entry]:
    """Give each word to a reference segment. A track with no segments gets an entry that matches no reference."""
    known, entries = tracks(segments), []
    for track, heard in tracks(words).items():
        if track not in known:
            entries.append(Entry(heard[0].where, f"{heard[0].recording}, channel {heard[0].channel}", ""))
            continue
        kept = scored(known[track])
        ignored = [segment for segment in known[track] if segment.ignored]
        counted = [w for w in heard if kept and not any(each.start_s <= _middle_s(w) < each.end_s for each in ignored)]
        texts: list[list[str]] = [[] for _ in kept]
        for word, at in zip(counted, _owners(counted, kept), strict=True):
            texts[at].append(word.text or "")
        entries += [Entry(heard[0].where, s.clip_id, " ".join(text)) for s, text in zip(kept, texts, strict=True)]
    return entries


def closest_reading(hypothesis: str, reference: str) -> str:
    """Replace each `{ a / b }` of a hypothesis, from the left, with the alternative that leaves the fewest errors."""
    pieces = ALTERNATION.split(hypothesis)
    if len(pieces) == 1:
        return hypothesis
    options = [piece.split(" / ") if at % 2 else [piece] for at, piece in enumerate(pieces)]
    options = [["" if each == "@" else each for each in choices] for choices in options]
    said, chosen = _tokens(reference), [choices[0] for choices in options]
    tokens = list(map(_tokens, chosen))
    for at in range(1, len(pieces), 2):
        before, after = ([token for own in part for token in own] for part in (tokens[:at], tokens[at + 1 :]))
        errors = [Levenshtein.distance(said, before + _tokens(each) + after) for each in options[at]]
        chosen[at] = options[at][errors.index(min(errors))]
        tokens[at] = _tokens(chosen[at])
    return " ".join("".join(chosen).split())


def _middle_s(word: Entry) -> float:
    return (word.start_s + word.end_s) / 2


def _tokens(text: str | None) -> list[str]:
    return WORD.findall((text or "").casefold())


def _owners(words: list[Entry], segments: list[Entry]) -> list[int]:
    """Return each word's segment: the first that ends after its midpoint, or where several hold it, the best fit."""
    ends = list(accumulate((segment.end_s for segment in segments), max))
    starts = [segment.start_s for segment in segments]
    choices = []
    for middle_s in map(_middle_s, words):
        first = min(bisect_right(ends, middle_s), len(segments) - 1)
        around = [at for at in range(first, bisect_right(starts, middle_s)) if middle_s < segments[at].end_s]
        choices.append(around or [first])
    if all(len(own) == 1 for own in choices):
        return [own[0] for own in choices]
    said = [_tokens(segment.text) for segment in segments]
    matched = _matched([(_tokens(word.text) or [""])[0] for word in words], choices, said)
    # A word that matches nothing replaces a word that is missing at that place, if one of its segments has one.
    places: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for word, (at, place) in sorted(matched.items()):
        places[at].append((word, place))
    owners = {word: at for word, (at, _) in matched.items()}
    used: Counter[tuple[int, int]] = Counter()

    def gap(word: int, at: int) -> tuple[int, int]:
        return at, bisect_left(places[at], (word, 0))

    def room(at: int, index: int) -> int:
        start = places[at][index - 1][1] + 1 if index else 0
        return (places[at][index][1] if index < len(places[at]) else len(said[at])) - start - used[at, index]

    for word in sorted(set(range(len(words))) - owners.keys(), key=lambda word: (len(choices[word]), word)):
        owners[word] = next((at for at in choices[word] if room(*gap(word, at)) > 0), choices[word][0])
        used[gap(word, owners[word])] += 1
    return [owners[word] for word in range(len(words))]


def _matched(heard: list[str], choices: list[list[int]], said: list[list[str]]) -> dict[int, tuple[int, int]]:
    """Match as many words as possible, in order within each segment. Return the segment and place of each."""
    last = {at: word for word, own in enumerate(choices) for at in own}
    # A state says how far each open segment has been matched.
    states: dict[frozenset[tuple[int, int]], tuple[int, Matches]] = {frozenset(): (0, None)}
    for word, (token, own) in enumerate(zip(heard, choices, strict=True)):
        following: dict[frozenset[tuple[int, int]], tuple[int, Matches]] = {}
        for state, (count, matches) in states.items():
            reached = dict(state)
            steps = [(reached, count, matches)]
            for at in (at for at in own if token in said[at][reached.get(at, 0) :]):
                place = said[at].index(token, reached.get(at, 0))
                steps.append((reached | {at: place + 1}, count + 1, (word, at, place, matches)))
            for places, total, trail in steps:
                key = frozenset(item for item in places.items() if last[item[0]] > word)
                if total > following.get(key, (-1, None))[0]:
                    following[key] = total, trail
        ranked = sorted(following.items(), key=lambda item: (-item[1][0], sum(place for _, place in item[0])))
        states = dict(ranked[:BEAM])
    found, (_, matches) = {}, next(iter(states.values()))
    while matches:
        word, at, place, matches = matches
        found[word] = at, place
    return found
