"""The language of each clip: from its row, or else from the names of its folders and files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from earmark.errors import BadInput
from earmark.languages import known_language, language_named
from earmark.tables import plain

if TYPE_CHECKING:
    from earmark.corpora.base import Clip

TITLES = (
    "language lang language_code lang_code spoken_language call_language audio_language locale язык limba limbă taal "
    "sprache langue idioma lingua"
).split()
# As a name, any other short code may as well be a department (it, hr), a country (uk, ca) or a word (no, to).
PLAIN_CODES = set("en de fr es pt ru nl ro pl sv fi el tr ja zh ko eng deu ger fra fre spa rus nld".split())
# Codes that data sets and engines use for one language.
SAME = [{"no", "nb"}, {"zh", "cmn"}, {"tl", "fil"}, {"he", "iw"}, {"jv", "jw"}]
IGNORE = "`--column language=` (in a study, `columns: {language: null}`)"


class Sign(NamedTuple):
    """A part of a path that could name a language."""

    written: str
    language: str
    plain: bool  # the word is seldom anything but a language
    whole: bool  # a folder's whole name, or a tag between a file's dots
    alone: bool = True  # no folder beside it is named after something else


def with_languages(
    clips: list["Clip"], given: Sequence[str], path: Path, titles: Sequence[str] = TITLES
) -> list["Clip"]:
    """Set each clip's language. One given language holds where rows do not say. With no `titles`, no row says."""
    present = {plain(title): title for title in {title for clip in clips for title in clip.columns}}
    columns = [present[title] for title in titles if title in present]
    column = next((each for each in columns if _names_languages(clips, each)), None)
    if not titles:
        clips = [replace(clip, language=None) for clip in clips]
    elif column:
        clips = [_by_cell(clip, column) for clip in clips]
    if titles and not all(clip.language for clip in clips):
        named = zip(clips, _by_names(clips, given), strict=True)
        clips = [clip if clip.language else by_name for clip, by_name in named]
    found = {clip.language for clip in clips if not clip.fault}
    same = {language: _among(language, given) or language for language in found if language}
    default = given[0] if len(given) == 1 else None
    if found == {None} and not default:
        listed = "Add a language column, or sort the files into a folder for each." if given else "Give it with --lang."
        hint = next((f" Note that {clip.remark}" for clip in clips if clip.remark), "")
        raise BadInput(f"{path} does not say what language each clip is in. {listed}{hint}")
    if given and same and all(clip.language for clip in clips) and set(given).isdisjoint(same.values()):
        source = f"Its column '{column}' says" if column else "The names of its files or folders say"
        raise BadInput(
            f"{path} is in {', '.join(sorted(same))}, and not in {' or '.join(given)}. {source} so. "
            f"Correct the language, or ignore that with {IGNORE}."
        )
    fault = "nothing says what language it is in. State it as for the other clips, as by a folder such as en/."
    return [
        replace(clip, language=language, fault=clip.fault or (None if language else fault))
        for clip in clips
        for language in [same.get(clip.language, clip.language) if clip.language else default]
    ]


def folder_language(name: str) -> str | None:
    """Return the language of a data set's folder, such as `de`, `ru_ru` or `cmn_hans_cn`."""
    return tag_language(name) or (_stated(name) if re.fullmatch(r"[a-z]{3}(_[a-z]{4})?_[a-z]{2}", name) else None)


def _among(language: str, given: Sequence[str]) -> str | None:
    alike = next((codes for codes in SAME if language in codes), {language})
    return language if language in given else next((each for each in given if each in alike), None)


def _stated(cell: str) -> str | None:
    """Return the language of a cell, or None if it has none that Earmark knows."""
    try:
        return language_named(cell)
    except BadInput:
        return None


def _names_languages(clips: list["Clip"], column: str) -> bool:
    """A column in which every row has one value that is no language, such as a class's number, says nothing."""
    cells = {(clip.columns.get(column) or "").strip() for clip in clips}
    return len(cells) > 1 or any(map(_stated, cells))


def _by_cell(clip: "Clip", column: str) -> "Clip":
    try:
        return replace(clip, language=language_named(clip.columns.get(column)))
    except BadInput as error:
        return replace(clip, fault=clip.fault or f"{error} Or ignore '{column}' with {IGNORE}.")


def _by_names(clips: list["Clip"], given: Sequence[str]) -> Iterator["Clip"]:
    paths = [_parts(clip) for clip in clips]
    mixed = {parts[:at] for parts in {each[:-1] for each in paths} for at in _other_folders(parts)}
    signs = [list(_signs(parts, mixed)) for parts in paths]
    # A word inside a name, as in `call_de_1`, counts where --lang lists it, or where such words sort all the clips.
    inner = [{sign.language for sign in own if sign.plain} for own in signs]
    sorting = all(len(own) == 1 for own in inner) and len(set().union(*inner)) > 1

    def sure(own: list[Sign]) -> set[str]:
        found: dict[bool, set[str]] = defaultdict(set)
        for sign in own:
            listed = bool(_among(sign.language, given))
            if (listed and (sign.whole or len(given) > 1)) or (sign.plain and (sign.alone if sign.whole else sorting)):
                found[sign.whole].add(sign.language)
        return found[max(found)] if found else set()

    languages = list(map(sure, signs))
    certain = set().union(*languages)
    for clip, own, found in zip(clips, signs, languages, strict=True):
        doubt = next((s for s in own if (s.whole or s.plain) and not _among(s.language, given)), None)
        if len(found) == 1:
            yield replace(clip, language=min(found))
        elif found:
            fault = f"its path names the languages {' and '.join(sorted(found))}. Rename it, or list it in a table."
            yield replace(clip, fault=clip.fault or fault)
        elif not doubt:
            yield clip
        else:
            listed = ",".join(sorted({*given, *certain, doubt.language}))
            may = f"'{doubt.written}' in a path may be a language. If it is, give `--lang {listed}`."
            if doubt.whole and (certain or doubt.plain):
                yield replace(clip, fault=clip.fault or f"{may} If no name is one, give {IGNORE}.")
            else:
                yield replace(clip, remark=clip.remark or may)


def _parts(clip: "Clip") -> tuple[str, ...]:
    """Return the folders and the file's name. Of an absolute path, only the last folder belongs to the corpus."""
    path = clip.label or clip.written or "/".join(clip.audio.parts[-2:])
    parts = tuple(path.split("/"))
    return parts[-2:] if re.match(r"/|\w:", path) else parts


def _other_folders(folders: tuple[str, ...]) -> Iterator[int]:
    return (at for at, name in enumerate(folders) if not tag_language(name))


def _signs(parts: tuple[str, ...], mixed: set[tuple[str, ...]]) -> Iterator[Sign]:
    """`mixed` holds the folders that have a subfolder which is named after no language."""
    *folders, name = parts
    stem, *tags = name.split(".")
    wholes = [*((each, parts[:at] not in mixed) for at, each in enumerate(folders)), *((t, True) for t in tags[:-1])]
    for written, alone in wholes:
        if language := tag_language(written):
            yield Sign(written, language, _is_plain(written), True, alone)
    for part in (stem, *(written for written, _ in wholes if not tag_language(written))):
        for word in re.findall(r"[^\W_]+", part):
            if word.isalpha() and (language := tag_language(word)):
                yield Sign(word, language, _is_plain(word), False)


@lru_cache(maxsize=4096)
def tag_language(word: str) -> str | None:
    """Return the language that a word of a path could name. `de-DE` is a locale, and `de_calls` is not."""
    _, *rest = re.split(r"[-_]", word)
    is_locale = all(re.fullmatch(r"[a-z]{2}|\d{3}|han[st]|latn|cyrl", each.lower()) for each in rest)
    return known_language(word) if is_locale else None


def _is_plain(word: str) -> bool:
    return word.lower() in PLAIN_CODES or len(word) > 3
