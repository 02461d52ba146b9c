"""Tables of transcripts, with a row for each hypothesis or a column for each system. NeMo manifests are such tables."""

import logging
import math
import re
from collections.abc import Mapping, Sequence

import regex

from earmark import tables
from earmark.errors import BadInput, unknown
from earmark.exchange.entries import Entry, without_audio_suffix
from earmark.tables import Table, plain

log = logging.getLogger(__name__)

ROLES = {
    "id": "id clip_id utterance_id utt_id uttid utterance utt clip key audio_id segment_id sample_id file_id".split(),
    "audio": "audio audio_filepath audio_path audio_file path file filename file_name filepath wav".split(),
    "reference": "reference ref references reference_text ref_text ground_truth groundtruth truth gold target".split(),
    "hypothesis": (
        "hypothesis hyp hypotheses hypothesis_text hyp_text prediction predictions pred pred_text predicted "
        "predicted_text output asr asr_text asr_output recognized"
    ).split(),
    # These hold references or hypotheses, depending on the table's other columns.
    "text": "text transcript transcription sentence".split(),
    "system": "system engine model provider system_name model_name".split(),
    "speaker": "speaker speaker_id spk spk_id client_id".split(),
    "duration": "duration duration_s duration_sec duration_seconds audio_duration audio_length_s".split(),
    "offset": ["offset"],
}
CHOOSABLE = ["id", "reference", "hypothesis", "system", "speaker", "duration"]
REFERENCE_MARK = re.compile(r"(^|_)(reference|ref|truth|gold)(_|$)")
MARK = r"(?:hypothesis|hyp|prediction|pred)(?:[\W_]+text)?"
SYSTEM_MARK = re.compile(rf"(.+?)[\W_]+{MARK}\W*|{MARK}[\W_]+(.+?)\W*", re.IGNORECASE)
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+")
# A column counts as transcripts if more than this share of its words also occur in its rows' references.
RESEMBLANCE = 0.3
# A blank cell cannot say whether the call failed, but one of these columns beside it can.
ERROR_COLUMNS = {"error", "error_message", "error_msg", "error_code", "exception", "failure", "failed"}
NO_ERROR = re.compile(r"|0([.,]0*)?|false|no|none|null|nan|n/?a|-|ok|success(ful)?|no.errors?")
STATUS_COLUMNS = {"status", "state", "status_code", "http_status"}
FAILED_STATUS = re.compile(
    r"fail|error|exception|crash|time.?d?.?out|reject|refus|denied|cancel|abort|skip|limit|throttl|^[45]\d\d\b"
)

# The columns that the user named for each role. Only `hypothesis` takes several.
Chosen = Mapping[str, Sequence[str]]


def parse_choices(choices: Sequence[str]) -> Chosen:
    chosen: dict[str, list[str]] = {}
    for choice in choices:
        role, _, name = choice.partition("=")
        if not name:
            raise BadInput(f"--column {choice}: write ROLE=NAME, such as reference=corrected_text.")
        if role not in CHOOSABLE:
            raise BadInput(f"--column {choice}: {unknown('role', role, CHOOSABLE)}")
        if role in chosen and role != "hypothesis":
            raise BadInput(f"--column names the {role} twice. Keep one.")
        chosen.setdefault(role, []).append(name)
    return chosen


def roles(chosen: Chosen) -> tables.Roles:
    taken = {plain(name) for names in chosen.values() for name in names}
    return {
        role: [*map(plain, chosen.get(role, [])), *(name for name in names if name not in taken)]
        for role, names in ROLES.items()
    }


def seconds(cell: str | None) -> float | None:
    """Parse a duration in seconds. Return None for anything else, since durations affect no score."""
    try:
        value = float((cell or "").replace(",", "."))
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None


class Columns:
    """Works out which column of a table has which role."""

    def __init__(self, table: Table, chosen: Chosen) -> None:
        self._table, self._chosen = table, chosen
        self._reference_like = [name for name in table.columns if REFERENCE_MARK.search(plain(name))]

    def references(self, *, alone: bool) -> list[Entry]:
        """Return the references. `alone` means that the file was given as references, so a `text` column is one."""
        column = self._reference() or (self._one("text") if alone else None)
        if column is None and alone:
            raise self._lacks("reference")
        entries = self._entries(column, numbered=not alone) if column else []
        if not self._one("system"):
            return entries
        # Each system's row repeats the reference.
        return list({entry._replace(where="", system=None): entry for entry in reversed(entries)}.values())[::-1]

    def hypotheses(self, references: Mapping[str, str | None]) -> list[Entry]:
        """Return the hypotheses. A column with an unknown name counts if it resembles `references`."""
        systems = self._systems(references)
        if len(systems) > 1 and (column := self._one("system")):
            raise BadInput(
                f"{self._table.path} has the column '{column}' and also a column for each of {', '.join(systems)}. "
                "Choose one with --column hypothesis=NAME."
            )
        return [
            entry._replace(system=entry.system or name)
            for column, name in systems.items()
            for entry in self._with_failures(self._entries(column, numbered=self._reference() is not None), name)
        ]

    def _with_failures(self, entries: list[Entry], system: str | None) -> list[Entry]:
        """Set a blank hypothesis to None where a column such as `error` or `whisper_status` says that it failed."""
        own = {plain(column).removeprefix(f"{plain(system or '')}_"): column for column in self._table.columns}
        blank = [not (entry.text or "").strip() for entry in entries]
        failed: set[int] = set()
        for name in own.keys() & {*ERROR_COLUMNS, *STATUS_COLUMNS}:
            cells = [(row.cells[own[name]] or "").strip().casefold() for row in self._table.rows]
            marks = {cell for cell in set(cells) if not NO_ERROR.fullmatch(cell)}
            marks = {cell for cell in marks if name in ERROR_COLUMNS or FAILED_STATUS.search(cell)}
            # A value that also occurs beside a transcript is no failure. If it is a number, the column counts errors.
            harmless = marks & {cell for cell, empty in zip(cells, blank, strict=True) if not empty}
            if not any(map(seconds, harmless)):
                failed |= {at for at, cell in enumerate(cells) if cell in marks and cell not in harmless}
        return [entry._replace(text=None) if at in failed else entry for at, entry in enumerate(entries)]

    def _candidates(self, role: str) -> list[str]:
        for names in (map(plain, self._chosen.get(role, [])), {role} & {*self._table.roles[role]}):
            wanted = set(names)
            if found := [column for column in self._table.columns if plain(column) in wanted]:
                return found
        return [column for column in self._table.columns if plain(column) in self._table.roles[role]]

    def _one(self, role: str, otherwise: Sequence[str] = ()) -> str | None:
        found = self._candidates(role) or otherwise
        if len(found) > 1:
            option = {"audio": "id", "text": "reference"}.get(role, role)
            raise BadInput(
                f"{self._table.path}: {' and '.join(map(repr, found))} could each be the {role}. "
                f"Name one '{option}', or choose with --column {option}=NAME."
            )
        return found[0] if found else None

    def _lacks(self, role: str) -> BadInput:
        return BadInput(
            f"{self._table.path} has no {role} column, only {', '.join(self._table.columns)}. "
            f"Name one '{role}', or choose with --column {role}=NAME."
        )

    def _marked(self) -> dict[str, str]:
        """Map columns such as `whisper_prediction` or `hyp_whisper` to their systems. Numeric columns are skipped."""
        matches = {column: SYSTEM_MARK.fullmatch(column) for column in self._table.columns}
        return {
            column: match[1] or match[2]
            for column, match in matches.items()
            if match
            and plain(column) not in ROLES["hypothesis"]
            and not all(re.fullmatch(r"-?\d*[.,]\d+|", row.cells[column] or "") for row in self._table.rows)
        }

    def _reference(self) -> str | None:
        named = self._one("reference", [column for column in self._reference_like if column not in self._taken()])
        return named or (self._one("text") if self._candidates("hypothesis") or self._marked() else None)

    def _taken(self) -> set[str]:
        known = {name for names in self._table.roles.values() for name in names}
        return {column for column in self._table.columns if plain(column) in known}

    def _systems(self, references: Mapping[str, str | None]) -> dict[str, str | None]:
        """Map each column of hypotheses to its system's name, or to None if the column does not give one."""
        path, marked = self._table.path, self._marked()
        if wanted := self._chosen.get("hypothesis"):
            found = [column for column in self._table.columns if plain(column) in map(plain, wanted)]
            if found:
                return {column: marked.get(column, column if len(wanted) > 1 else None) for column in found}
        single = self._one("hypothesis")
        texts = [column for column in self._candidates("text") if column != self._reference()]
        if not (single or marked) and len(texts) == 1:
            single = texts[0]
        others = [c for c in self._table.columns if c not in {*self._taken(), *self._reference_like, *marked}]
        alike = [column for column in others if self._resembles(column, references)]
        if single or marked:
            if left_out := [*marked, *alike] if single else alike:
                log.warning("%s: not scored: %s. --column hypothesis=NAME chooses systems.", path, ", ".join(left_out))
            return {single: None} if single else dict(marked)
        if not alike:
            raise self._lacks("hypothesis")
        rest = ", ".join(column for column in others if column not in alike)
        log.warning(
            "%s: taking as systems the columns that resemble the references: %s%s. "
            "--column hypothesis=NAME chooses others.",
            *(path, ", ".join(alike), rest and f"; not {rest}"),
        )
        return {column: column for column in alike}

    def _resembles(self, column: str, references: Mapping[str, str | None]) -> bool:
        own = self._reference()
        shared = total = 0
        for row, entry in zip(self._table.rows, self._entries(column, numbered=own is not None), strict=True):
            reference = row.cells[own] if own else references.get(entry.clip_id)
            words = set(WORD.findall((entry.text or "").casefold()))
            shared += len(words.intersection(WORD.findall((reference or "").casefold())))
            total += len(words)
        return shared > RESEMBLANCE * total

    def _entries(self, text: str, *, numbered: bool) -> list[Entry]:
        """Return an entry per row. `numbered` means that rows hold both texts, so a row number can serve as the id."""
        identifier = self._one("id")
        audio = None if identifier else self._one("audio")
        if not (identifier or audio) and (not numbered or self._one("system")):
            raise self._lacks("id")
        system = self._one("system")
        columns = [identifier or audio, system, self._one("speaker"), self._one("duration"), self._one("offset")]
        entries = []
        for number, (line, cells) in enumerate(self._table.rows, start=1):
            where = f"{self._table.path} line {line}"
            clip_id, name, speaker, duration, offset = ((cells[c] or "").strip() if c else "" for c in columns)
            if audio:
                clip_id = clip_id and without_audio_suffix(clip_id) + (f"@{offset}" if seconds(offset) else "")
            elif not identifier:
                clip_id = f"row {number}"
            if not clip_id or (system and not name):
                raise BadInput(f"{where}: the {'system' if clip_id else 'id'} is empty. Fill it in.")
            entries.append(Entry(where, clip_id, cells[text], speaker or None, name or None, seconds(duration)))
        return entries
