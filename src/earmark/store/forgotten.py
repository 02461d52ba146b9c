"""Who and what has been forgotten. Each `earmark forget` leaves a record of hashes, which travels by git."""

import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import polars as pl

from earmark.io.digests import digest
from earmark.io.files import replacing
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import Table
from earmark.schemas import completed, speaker_key
from earmark.workspace import Workspace

# The columns that identify a row's own clip and its second voice, in the order of `Source`.
OWN = ["corpus", "clip_id", "speaker", "source_sha256"]
SECOND_VOICE = ["corpus", "second_voice_id", "second_voice_speaker", "second_voice_sha256"]
IDENTIFYING = pl.Schema(dict.fromkeys([*OWN, *SECOND_VOICE, "recipe", "reference"], pl.String))
OF_TEXT = "text:"
IMPORTED_RECIPE = "{} {}"  # the corpus and the clip id
# Times are compared as ISO text, so these two sort before and after every real one.
EARLIEST, LATEST = "", "~"


class Source(NamedTuple):
    """A clip of a corpus, as far as a stored row identifies it."""

    corpus: str
    clip_id: str | None
    speaker: str | None
    sha256: str | None  # of its audio or, if it has no audio, two checksums of its text

    @classmethod
    def of(
        cls, corpus: str, clip_id: str, speaker: str | None, sha256: str | None, reference: str | None = None
    ) -> Self:
        if not sha256 and reference is not None:
            # The first hash still matches if the corpus is renamed, and the second if the speaker is.
            sha256 = f"{OF_TEXT}{_hash(clip_id, speaker_key(speaker), reference)} {_hash(corpus, clip_id, reference)}"
        return cls(corpus, clip_id, speaker, sha256)

    @property
    def checksums(self) -> list[str]:
        return (self.sha256 or "").split()

    @property
    def is_vague(self) -> bool:
        """Whether nothing but its id says whose it is."""
        return not self.sha256 or (self.sha256.startswith(OF_TEXT) and not self.speaker)


@dataclass(frozen=True)
class Forgotten:
    # The checksums of clips, and the hashes of their ids and of speakers' names.
    hashes: frozenset[str] = frozenset()
    studies: dict[str, str] = field(default_factory=dict)  # when each was forgotten, by the hash of its name

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        """Read the records. A copy of each is kept outside git, so that checking out an old commit undoes none."""
        copies, found = workspace.state / "forgotten", cls()
        for record in workspace.forgotten.glob("*.json"):
            if not (copies / record.name).exists():
                read_json(record)
                with replacing(copies / record.name) as scratch:
                    shutil.copyfile(record, scratch)
        for stored in map(read_json, sorted(copies.glob("*.json"))):
            found |= cls(frozenset(stored["hashes"]), stored["studies"])
        return found

    @classmethod
    def of(cls, clips: Iterable[Source] = (), speakers: Iterable[Source] = ()) -> Self:
        hashes = {each for clip in clips for each in (*clip.checksums, _hash(clip.corpus, "clip", clip.clip_id))}
        return cls(frozenset(hashes | {_hash(s.corpus, "speaker", speaker_key(s.speaker)) for s in speakers}))

    @classmethod
    def of_study(cls, name: str, time: str) -> Self:
        return cls(studies={_hash(name): time})

    def save(self, workspace: Workspace) -> None:
        write_json({"hashes": sorted(self.hashes), "studies": self.studies}, workspace.forgotten / f"{self.id}.json")

    @property
    def id(self) -> str:
        return digest(sorted(self.hashes), self.studies)[:16]

    def __bool__(self) -> bool:
        return bool(self.hashes or self.studies)

    def __or__(self, other: "Forgotten") -> Self:
        latest = dict(sorted([*self.studies.items(), *other.studies.items()]))
        return replace(self, hashes=self.hashes | other.hashes, studies=latest)

    def has(self, clip: Source) -> bool:
        """A clip is known by its checksum. Its id counts only where that is unknown, since ids get reused."""
        by_clip = clip.checksums or [_hash(clip.corpus, "clip", clip.clip_id)]
        return not self.hashes.isdisjoint([*by_clip, _hash(clip.corpus, "speaker", speaker_key(clip.speaker))])

    def when(self, study: str) -> str | None:
        """Return the time at which a study was forgotten, if it was."""
        return self.studies.get(_hash(study))

    def has_study(self, name: str, time: str) -> bool:
        """Return whether what a study stored at this time is forgotten. A later study may take the same name."""
        return (when := self.when(name)) is not None and time <= when

    def are_in(self, table: Table) -> bool:
        if not self.hashes:
            return False
        rows = completed(table.read(IDENTIFYING.names()).unique(), IDENTIFYING)
        return bool((self._marks(rows, [*OWN, "reference"]) | self._marks(rows, SECOND_VOICE)).any())

    def recipes_in(self, rows: pl.DataFrame) -> set[str]:
        """Return the recipes of all audio in which a forgotten clip is heard: its own, mixtures and joins."""
        return set(_recipes(rows).filter(self._heard(rows))) if "source_sha256" in rows else set()

    def removed_from(self, rows: pl.DataFrame, recipes: Collection[str] = ()) -> pl.DataFrame:
        """Drop the rows in which a forgotten clip is heard, and blank its other mentions as a second voice.

        `recipes` identifies such rows in a table that has no checksums of clips.
        """
        known = completed(rows, IDENTIFYING)
        if "source_sha256" in rows:
            joined = known["recipe"].is_in(list(self.recipes_in(rows))).fill_null(False)
            gone = self._heard(rows) | joined
        else:
            gone = _recipes(rows).is_in(list(recipes)).fill_null(False)
        mentions = [name for name in rows.columns if name.startswith("second_voice_")]
        return rows.with_columns(pl.when(~self._marks(known, SECOND_VOICE)).then(name) for name in mentions).filter(
            ~gone
        )

    def _heard(self, rows: pl.DataFrame) -> pl.Series:
        # A table of recipes names a second voice only where it is mixed in.
        mixed = rows["overlapped"].fill_null(False) if "overlapped" in rows else "recipe" in rows
        known = completed(rows, IDENTIFYING)
        return self._marks(known, [*OWN, "reference"]) | (self._marks(known, SECOND_VOICE) & mixed)

    def _marks(self, rows: pl.DataFrame, columns: list[str]) -> pl.Series:
        clips = rows.select(columns).unique()
        marked = clips.with_columns(
            gone=pl.Series([self.has(Source.of(*row)) for row in clips.rows()], dtype=pl.Boolean)
        )
        return rows.select(columns).join(marked, columns, "left", nulls_equal=True, maintain_order="left")["gone"]


def imported_recipe(corpus: str, clip_id: str | None) -> str:
    """Return what takes the place of a recipe in the rows of an imported clip."""
    return IMPORTED_RECIPE.format(corpus, clip_id)


def _recipes(rows: pl.DataFrame) -> pl.Series:
    imported = pl.format(IMPORTED_RECIPE, "corpus", "clip_id")
    return completed(rows, IDENTIFYING).select(pl.coalesce("recipe", imported)).to_series()


def _hash(*parts: str | None) -> str:
    return digest(*parts)[:32]
