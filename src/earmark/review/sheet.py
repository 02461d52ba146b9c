"""A round's questions as a spreadsheet, for a reviewer who has no Earmark."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from earmark import tables
from earmark.errors import BadInput, refuse_all
from earmark.io.csv_files import csv_parts
from earmark.io.files import keep_out_of_git, replacing
from earmark.review.player import Player
from earmark.review.records import CANNOT_TELL, Question
from earmark.review.sitting import CONTEXT_WORDS, LONGEST_ANSWER, Sitting

NOTHING = "-"
ROLES = {"item": ["item"], "choice": ["choice"], "words": ["words"]}
DASHES = re.compile(r"'?[-–—]")


def check_new(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise BadInput(f"{path}: the sheet is a CSV file. Give a name that ends in .csv.")
    if path.exists():
        raise BadInput(f"{path} exists, and may hold answers. Import it or remove it, or choose another name.")


def write(sitting: Sitting, player: Player, path: Path) -> Path:
    """Write the sheet, and return the folder beside it that holds each question's audio."""
    folder = path.with_name(f"{path.stem}-audio")
    if sitting.questions:
        keep_out_of_git(folder)
    for item, asked in sitting.questions.items():
        with replacing(folder / f"{item}.wav") as scratch:
            scratch.write_bytes(player.wav(asked))
    most = max([2, *(len(asked.question.choices) for asked in sitting.questions.values())])
    choices = [f"choice_{number}" for number in range(1, most + 1)]
    titles, rows = ["item", "clip_id", "start_s", "end_s", "before", *choices, "after", "choice", "words", "audio"], []
    for item, asked in sitting.questions.items():
        (before, after), shown = asked.around(CONTEXT_WORDS), [each or NOTHING for each in asked.question.choices]
        shown += [""] * (most - len(shown))
        start_s, end_s = (round(float(seconds), 2) for seconds in player.times(asked))
        audio = f"{folder.name}/{item}.wav"
        rows.append((item, asked.clip.source.clip_id, start_s, end_s, before, *shown, after, "", "", audio))
    with replacing(path) as scratch:
        scratch.write_bytes(b"".join(csv_parts(pl.DataFrame(rows, titles, orient="row"))))
    return folder


def read(path: Path, questions: Mapping[str, Question]) -> tuple[dict[str, str], int]:
    """Return what was said for each item that is answered, and the number of rows that are still blank."""
    table = tables.read(path, ROLES)
    titles = [table.required(role) for role in ROLES]
    answers: dict[str, str] = {}
    problems, blank = [], 0
    for line, cells in table.rows:
        item, choice, typed = ((cells[title] or "").strip() for title in titles)
        try:
            if not (choice or typed):
                blank += 1
            elif item not in questions:
                raise BadInput(
                    f"'{item}' is no question of this study. Select its study, or pull the commit that exported it."
                )
            elif any(answers.setdefault(item, said) != said for said in _said(questions[item], choice, typed)):
                raise BadInput("this question has two answers. Keep one: a number in `choice`, or a text in `words`.")
        except BadInput as problem:
            problems.append(f"{path} line {line}: {problem}")
    refuse_all(problems)
    return answers, blank


def _said(question: Question, choice: str, typed: str) -> Iterator[str]:
    if number := re.fullmatch(r"([1-9]\d{0,3})([.,]0+)?", choice):
        if int(number[1]) > len(question.choices):
            raise BadInput(f"there is no choice {number[1]}, only {len(question.choices)}. Correct it.")
        yield question.choices[int(number[1]) - 1]
    elif choice == CANNOT_TELL or DASHES.fullmatch(choice):
        yield CANNOT_TELL if choice == CANNOT_TELL else ""
    elif choice:
        raise BadInput(f"'{choice}' is no choice. Write its number, or put what was said into `words`.")
    if len(typed) > LONGEST_ANSWER:
        raise BadInput(f"`words` has over {LONGEST_ANSWER:,} characters. Write only what was said at this place.")
    if typed:
        yield "" if DASHES.fullmatch(typed) else typed
