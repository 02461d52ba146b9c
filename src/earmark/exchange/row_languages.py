"""Giving each clip its language, from its row or from `--lang`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from earmark.errors import BadInput
from earmark.exchange.entries import Entry
from earmark.languages import language_code, language_named

Systems = Mapping[str, Mapping[str, Entry]]


def with_languages(references: Sequence[Entry], systems: Systems, lang: str | None) -> list[Entry]:
    """Return the references, each with a language code.

    A language beside a hypothesis is often the engine's guess, so it counts only without `lang`, if all systems agree.
    """
    if default := lang and language_code(lang):
        check(references, default)
    entries = [e._replace(language=stated(e) or default or _agreed(e.clip_id, systems)) for e in references]
    if lacking := [entry for entry in entries if not entry.language]:
        if len(lacking) == len(entries):
            raise BadInput("The references state no language. Give it with --lang, or in a `language` column.")
        raise BadInput(
            f"{lacking[0].where}: the row has no language ({len(lacking)} of {len(entries)} have none). "
            "Fill it in, or give --lang for such rows."
        )
    return entries


def stated(entry: Entry) -> str | None:
    try:
        return language_named(entry.language) if entry.language else None
    except BadInput as error:
        raise BadInput(f"{entry.where}: {error} Or ignore the column with `--column language=`.") from None


def check(entries: Iterable[Entry], lang: str) -> None:
    """Refuse a `--lang` if every row has another language."""
    languages = {stated(entry): entry for entry in entries}
    if languages and not languages.keys() & {None, lang}:
        raise BadInput(
            f"{next(iter(languages.values())).where}: the rows are in {', '.join(sorted(map(str, languages)))}, and "
            f"none is in '{lang}'. Drop --lang, or ignore the column with `--column language=`."
        )


def _agreed(clip_id: str, systems: Systems) -> str | None:
    with suppress(BadInput):
        found = {stated(answers[clip_id]) for answers in systems.values() if clip_id in answers} - {None}
        if len(found) == 1:
            return found.pop()
    return None
