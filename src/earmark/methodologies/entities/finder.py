"""Reading a text into the items that are aligned: plain words, and entities."""

from collections.abc import Iterator
from itertools import filterfalse
from typing import NamedTuple

from earmark.methodologies.entities.amounts import Amounts
from earmark.methodologies.entities.dates import date
from earmark.methodologies.entities.entity import Entity
from earmark.methodologies.entities.lexicon import Lexicon
from earmark.methodologies.entities.phones import phone
from earmark.methodologies.entities.quantities import is_sign, quantity
from earmark.methodologies.entities.times import time
from earmark.methodologies.entities.tokens import PAUSES, Token, is_digits


class Parsed(NamedTuple):
    tokens: list[Token]
    keys: list[str]  # for each item, its word or its likeliest value
    starts: list[int]  # for each item, its first token
    entities: dict[int, Entity]  # by item

    def stop(self, item: int) -> int:
        return self.entities[item].end if item in self.entities else self.starts[item] + 1

    def tokens_of(self, items: range) -> list[Token]:
        return self.tokens[self.starts[items[0]] : self.stop(items[-1])] if items else []

    def counted(self, item: int) -> bool:
        return item in self.entities and not self.entities[item].weak

    def adjoins(self, item: int) -> bool:
        """Return whether this item and the next are entities with no full stop between them."""
        if item not in self.entities or item + 1 not in self.entities:
            return False
        return all(word != "." for word, _ in self.tokens[self.stop(item) : self.starts[item + 1]])


def parse(tokens: list[Token], known: Lexicon, found: list[Entity] | None = None) -> Parsed:
    """`found` is the result of `find`, if the caller has it."""
    words = [word for word, _ in tokens]
    parsed, done = Parsed(tokens, [], [], {}), 0
    for entity in [*(find(tokens, known) if found is None else found), None]:
        plain = [at for at in range(done, entity.start if entity else len(words)) if words[at] not in PAUSES]
        parsed.starts.extend(plain)
        parsed.keys.extend([words[at] for at in plain])
        if entity:
            parsed.entities[len(parsed.keys)] = entity
            parsed.starts.append(entity.start)
            parsed.keys.append(entity.values[0])
            done = entity.end
    return parsed


def find(tokens: list[Token], known: Lexicon) -> list[Entity]:
    words = [word for word, _ in tokens]
    openers = known.openers.intersection(words)
    for word in filterfalse(str.isalpha, words):
        if word not in PAUSES and (is_digits(word) or is_sign(word)):
            openers.add(word)
    return list(_entities(words, openers, known)) if openers else []


def _entities(words: list[str], openers: set[str], known: Lexicon) -> Iterator[Entity]:
    # Skip an article unless a number may follow: it starts no entity alone, and is too common to try every rule on.
    text, done = Amounts(words, known), 0
    for at in [at for at, word in enumerate(words) if word in openers]:
        if at < done or (words[at] in known.bare_articles and text.words[at + 1] not in openers):
            continue
        if entity := _longest(text, at):
            yield entity
            done = entity.end


def _longest(text: Amounts, at: int) -> Entity | None:
    """Return the longest entity that starts here, or the first of a tie, with the values of all that are as long."""
    found = [entity for rule in (date, phone, time, quantity) if (entity := rule(text, at))]
    if not found:
        return None
    best = max(found, key=lambda entity: (not entity.weak or entity.kind != "time", entity.end))
    others = [entity for entity in found if entity.end == best.end and best.kind != "date"]
    return best._replace(values=tuple(dict.fromkeys(value for each in (best, *others) for value in each.values)))
