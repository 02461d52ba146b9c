"""Tables of transcripts, with a row for each hypothesis or a column for each system. NeMo manifests are such tables."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence

import regex

from earmark import tables
from earmark.errors import BadInput, refuse_all, unknown
from earmark.exchange import cells, places, reshaping, row_languages
from earmark.exchange.entries import Entry
from earmark.exchange.places import Place
from earmark.tables import Table, plain

log = logging.getLogger(__name__)

ROLES = {
    "id": "id clip_id utterance_id utt_id uttid utterance utt clip key audio_id segment_id sample_id file_id".split(),
    "audio": (
        "audio audio_filepath audio_path audio_file audio_filename path file filename file_name filepath file_path wav "
        "wav_filename аудио аудиофайл файл имя_файла fișier fisier bestand bestandsnaam"
    ).split(),
    # These serve as the id where the table has no id and no audio.
    "recording": "recording recording_id call call_id звонок gesprek gespräch anruf".split(),
    "reference": (
        "reference ref references reference_text ref_text ground_truth groundtruth truth gold target эталон "
        "human_transcript human_transcription manual_transcript referenz referentie référence referencia referință"
    ).split(),
    "hypothesis": (
        "hypothesis hyp hypotheses hypothesis_text hyp_text prediction predictions pred pred_text predicted "
        "predicted_text output asr asr_text asr_output recognized hypothesis_file hypothesis_path hyp_file hyp_path "
        "гипотеза hypothese hypothèse hipótesis ipoteză"
    ).split(),
    # These hold references or hypotheses, depending on the table's other columns.
    "text": (
        "text transcript transcription sentence transcript_file transcript_path text_file text_path "
        "текст расшифровка транскрипт транскрипция transcriere tekst transcriptie"
    ).split(),
    "system": "system engine model provider system_name model_name".split(),
    "speaker": "speaker speaker_id spk spk_id client_id".split(),
    "duration": "duration duration_s duration_sec duration_seconds audio_duration audio_length_s".split(),
    "offset": ["offset"],
    "language": "language lang locale language_code lang_code язык limba taal sprache langue idioma lingua".split(),
    "channel": "channel канал canal kanaal".split(),
    "start": "start start_s start_time начало".split(),
    "end": "end end_s end_time конец".split(),
}
# `--column ROLE=` says that no column has one of these roles.
OPTIONAL = ["system", "speaker", "duration", "language", "channel", "start", "end"]
CHOOSABLE = ["id", "reference", "hypothesis", *OPTIONAL]
TEXTS = {*ROLES["reference"], *ROLES["hypothesis"], *ROLES["text"]}
# The Open ASR Leaderboard names its manifests so.
LEADERBOARD = re.compile(r"MODEL_(.+?)_DATASET_.*")
REFERENCE_MARK = re.compile(r"(^|_)(reference|ref|truth|gold)(_|$)")
MARK = r"(?:hypothesis|hyp|prediction|pred)(?:[\W_]+text)?"
SYSTEM_MARK = re.compile(rf"(.+?)[\W_]+{MARK}\W*|{MARK}[\W_]+(.+?)\W*", re.IGNORECASE)
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+")
# A column counts as transcripts if more than this share of its words also occur in its rows' references.
RESEMBLANCE = 0.3
NO_SYSTEM = re.compile(r"(^|_)(notes?|comments?|remarks?|score|conf|confidence|time|latency|wer|cer|error|status)(_|$)")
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
        role, equals, name = choice.partition("=")
        if not (name or (equals and role in OPTIONAL)):
            raise BadInput(f"--column {choice}: write ROLE=NAME, such as reference=corrected_text.")
        if role not in CHOOSABLE:
            raise BadInput(f"--column {choice}: {unknown('role', role, CHOOSABLE)}")
        if role in chosen and role != "hypothesis":
            raise BadInput(f"--column names the {role} twice. Keep one.")
        chosen.setdefault(role, []).extend([name] if name else [])
    return chosen


def roles(chosen: Chosen) -> tables.Roles:
    taken = {plain(name) for names in chosen.values() for name in names}
    return {
        role: [*map(plain, chosen.get(role, [])), *(name for name in names if name not in taken)]
        if chosen.get(role, True)
        else []
        for role, names in ROLES.items()
    }


class Columns:
    """Works out which column of a table has which role."""

    def __init__(self, table: Table, chosen: Chosen) -> None:
        sided = reshaping.by_side(table, TEXTS)
        split = set(map(plain, table.columns)) - set(map(plain, sided.columns))
        whole = {role for role in ("reference", "hypothesis") for name in table.columns if plain(name) in ROLES[role]}
        # The columns that a row's sides share, if the rows are split into sides.
        self._shared: set[str] = set()
        if split and len(whole) < 2 and not any(plain(name) in split for names in chosen.values() for name in names):
            table, self._shared = sided, set(table.columns) & set(sided.columns)
        self._table, self._chosen = reshaping.unchunked(table), chosen
        self._contents: dict[str, list[cells.Content]] = {}
        self._placed: list[Place] = []
        self._reference_like = [name for name in table.columns if REFERENCE_MARK.search(plain(name))]

    def references(self, *, alone: bool) -> list[Entry]:
        """Return the references. `alone` means that the file was given as references, so a `text` column is one."""
        column = self._reference() or (self._one("text") if alone else None)
        if column is None and alone:
            raise self._lacks("reference")
        if column is None:
            return []
        refuse_all(self._faults(column, may_fail=False))
        entries = places.as_references(self._texts(column, numbered=not alone))
        if not self._one("system"):
            return entries
        # Each system's row repeats the reference.
        languages: dict[object, Entry] = {}
        for entry in entries:
            first = languages.setdefault((entry.clip_id, entry.channel_number), entry)
            if row_languages.stated(first) != row_languages.stated(entry):
                raise BadInput(
                    f"{entry.where}: '{entry.clip_id}' has another language at {first.where}. "
                    "If the column holds the systems' guesses, ignore it with `--column language=`."
                )
        return list({entry._replace(where="", system=None): entry for entry in reversed(entries)}.values())[::-1]

    def hypotheses(self, references: Mapping[str, str | None], find: Callable[[str], list[str]]) -> list[Entry]:
        """Return the hypotheses. A column with an unknown name counts if it resembles `references`.

        `find` returns the references' ids that a written id could mean.
        """
        systems = self._systems(references, find)
        if len(systems) > 1 and (column := self._one("system")):
            raise BadInput(
                f"{self._table.path} has the column '{column}' and also a column for each of {', '.join(systems)}. "
                "Choose one with --column hypothesis=NAME."
            )
        refuse_all([fault for column in systems for fault in self._faults(column, may_fail=True)])
        model = LEADERBOARD.fullmatch(tables.stem_of(self._table.path))
        entries = []
        for column, name in systems.items():
            found = self._with_failures(self._texts(column, numbered=self._reference() is not None), name)
            entries += [
                entry._replace(system=entry.system or name or (model[1] if model else None))
                for entry in places.as_hypotheses(found, references, find)
            ]
        if not (self._one("start") or self._one("offset")):
            places.refuse_wholes(entries, references, find)
        return entries

    def _with_failures(self, found: list[Place], system: str | None) -> list[Place]:
        """Set a blank hypothesis to None where a column such as `error` or `whisper_status` says that it failed."""
        own = {plain(column).removeprefix(f"{plain(system or '')}_"): column for column in self._table.columns}
        blank = [not (place.entry.text or "").strip() for place in found]
        failed: set[int] = set()
        for name in own.keys() & {*ERROR_COLUMNS, *STATUS_COLUMNS}:
            stated = [(row.cells[own[name]] or "").strip().casefold() for row in self._table.rows]
            marks = {cell for cell in set(stated) if not NO_ERROR.fullmatch(cell)}
            marks = {cell for cell in marks if name in ERROR_COLUMNS or FAILED_STATUS.search(cell)}
            # A value that also occurs beside a transcript is no failure. If it is a number, the column counts errors.
            harmless = marks & {cell for cell, empty in zip(stated, blank, strict=True) if not empty}
            if not any(map(cells.duration, harmless)):
                failed |= {at for at, cell in enumerate(stated) if cell in marks and cell not in harmless}
        return [place.with_text(None) if at in failed else place for at, place in enumerate(found)]

    def _candidates(self, role: str) -> list[str]:
        for names in (map(plain, self._chosen.get(role, [])), {role} & {*self._table.roles[role]}):
            wanted = set(names)
            if found := [column for column in self._table.columns if plain(column) in wanted]:
                return found
        return [column for column in self._table.columns if plain(column) in self._table.roles[role]]

    def _one(self, role: str, otherwise: Sequence[str] = ()) -> str | None:
        found = self._candidates(role) or otherwise
        if len(found) > 1:
            option = {"audio": "id", "recording": "id", "text": "reference"}.get(role, role)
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
            if match and plain(column) not in ROLES["hypothesis"] and not self._is_numeric(column)
        }

    def _is_numeric(self, column: str) -> bool:
        if self._is_empty(column):
            return bool(NO_SYSTEM.search(plain(column)))
        return all(re.fullmatch(r"-?\d*[.,]\d+%?|", row.cells[column] or "") for row in self._table.rows)

    def _is_empty(self, column: str) -> bool:
        return not any((row.cells[column] or "").strip() for row in self._table.rows)

    def _reference(self) -> str | None:
        named = self._one("reference", [column for column in self._reference_like if column not in self._taken()])
        return named or (self._one("text") if self._candidates("hypothesis") or self._marked() else None)

    def _taken(self) -> set[str]:
        known = {name for names in self._table.roles.values() for name in names}
        return {column for column in self._table.columns if plain(column) in known}

    def _systems(self, references: Mapping[str, str | None], find: Callable[[str], list[str]]) -> dict[str, str | None]:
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
        alike = [column for column in others if self._resembles(column, references, find)]
        for column in filter(self._is_empty, others):
            if not (NO_SYSTEM.search(plain(column)) or plain(column) in ERROR_COLUMNS | STATUS_COLUMNS):
                log.warning(
                    "%s: the column '%s' is empty, and is not scored. If it is a system, name it '%s_hyp'.",
                    *(path, column, column),
                )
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

    def _resembles(self, column: str, references: Mapping[str, str | None], find: Callable[[str], list[str]]) -> bool:
        own = self._reference()
        found = self._texts(column, numbered=own is not None)
        if own:
            said = [place.entry.text for place in self._texts(own, numbered=True)]
        else:
            spans = (place.span() for place in found)
            ids = (find(entry.clip_id + places.suffix(entry.channel_number, 0)) for entry in spans)
            said = [references[each[0]] if each else None for each in ids]
        shared = total = 0
        for place, reference, row in zip(found, said, self._table.rows, strict=True):
            # A cell that cannot be read counts as written, so that its column is refused and not overlooked.
            heard = row.cells[column] if place.entry.text is None else place.entry.text
            words = set(WORD.findall((heard or "").casefold()))
            shared += len(words.intersection(WORD.findall((reference or "").casefold())))
            total += len(words)
        return shared > RESEMBLANCE * total

    def _read(self, column: str) -> list[cells.Content]:
        if column not in self._contents:
            self._contents[column] = cells.contents(self._table, column)
        return self._contents[column]

    def _faults(self, column: str, *, may_fail: bool) -> list[str]:
        if column in self._shared:
            return [
                f"{self._table.path} has a text for each side of a call, but only one '{column}'. Give each its own."
            ]
        return [
            f"{self._table.path} line {row.line}: {content.fault}"
            for row, content in zip(self._table.rows, self._read(column), strict=True)
            if content.fault and not (may_fail and content.unanswered)
        ]

    def _texts(self, column: str, *, numbered: bool) -> list[Place]:
        """Return each row's text. `numbered` means that rows hold both texts, so a row number can serve as the id."""
        identifier = self._one("id")
        audio = None if identifier else self._one("audio")
        identifier = identifier or (None if audio else self._one("recording"))
        if not (identifier or audio) and (not numbered or self._one("system")):
            raise self._lacks("id")
        if not self._placed:
            side = next((name for name in self._table.columns if plain(name) == reshaping.SIDE), None)
            file = next(iter(self._candidates("audio")), None) if identifier else None
            named = {role: self._one(role) for role in (*OPTIONAL, "offset")}
            self._placed = places.places(
                self._table, named | {"id": identifier, "audio": audio, "side": side, "file": file}
            )
        rows = list(zip(self._placed, self._read(column), strict=True))
        channels: dict[object, int] = {}
        for (entry, _), content in rows:
            mixed = content.file and any(each.text and not each.channel for each in content.segments or [])
            if mixed and (own := entry.channel_number) and channels.setdefault(content.file, own) != own:
                raise BadInput(f"{entry.where}: {content.file} has no channels. Give each side a file of its own.")
        return [place.with_text(content.text(place.entry.channel_number)) for place, content in rows]
