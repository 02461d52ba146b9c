"""Filling the templates. A section has one template, which each format sets with its own macros."""

import base64
import hashlib
import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from earmark.errors import printable
from earmark.views.report import explorer, timelines
from earmark.views.report.sections import SECTIONS, calls
from earmark.views.report.selection import FULL, Limits
from earmark.views.report.subject import Subject, counted
from earmark.views.terminal import percent

TEMPLATES = Path(__file__).with_name("templates")
# Brackets stay as they are, for the intervals, unless what follows would make a link of them.
MARKDOWN = re.compile(r"[\\`*|~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|:(?=//)|(?<=www)\.|^[-+](?= )")


class Document:
    """What is slow is done once, however many forms of the report are asked for."""

    def __init__(self, subject: Subject, outdated: str | None = None) -> None:
        """`outdated` says why the scores may not be those of the study as it is now."""
        self.subject, self._outdated = subject, outdated

    @cached_property
    def _of_calls(self) -> list[str]:
        return [corpus.name for corpus in self.subject.corpora if calls.are_calls(corpus)]

    @cached_property
    def sections(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "title": own[name][0], "corpus": corpus, "context": context, "folder": folder}
            for name in dict.fromkeys(["finding", "measures", *SECTIONS])
            for corpus in self.subject.corpora
            for folder, own in [
                ("calls/", calls.SECTIONS) if corpus.name in self._of_calls else ("sections/", SECTIONS)
            ]
            if name in own and (context := own[name][1](corpus))
        ]

    def html(self, command: str, audio: Path | None = None, limits: Limits = FULL) -> str:
        subject, is_call = self.subject, pl.col("corpus").is_in(self._of_calls)
        called = subject.clips.filter(is_call)
        if len(called):
            subject = Subject(subject.study, subject.summary, subject.clips.filter(~is_call))
        script = _read(["explorer.js"] * bool(len(subject.clips)) + ["calls/timelines.js"] * bool(len(called)))
        style = _read(["report.css"] + ["calls/timelines.css"] * bool(len(called)))
        return self._filled(
            "html",
            command=command,
            explorer=explorer.context(subject, limits, audio) if len(subject.clips) else None,
            calls=timelines.context(called, limits, audible=audio is not None) if len(called) else None,
            script=Markup(script),
            script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            style=Markup(style),
        )

    def markdown(self, command: str) -> str:
        return re.sub(r"\n{3,}", "\n\n", self._filled("md", command=command)).strip() + "\n"

    def _filled(self, form: str, **context: Any) -> str:
        subject, environment = self.subject, _environment(form)
        ui = environment.get_template(f"macros.{form}.j2").make_module({"command": context["command"]})
        sizes = {name: subject.summary[name].n_unique() for name in ("engine", "condition", "corpus")}
        return environment.get_template(f"report.{form}.j2").render(
            context,
            ui=ui,
            outdated=self._outdated,
            study=subject.study,
            sections=self.sections,
            only_calls=len(self._of_calls) == len(subject.corpora),
            sizes=sizes | {"clip": subject.clips.n_unique(["corpus", "clip_id"])},
            excerpt=sizes["engine"] < len(subject.study["engines"])
            or sizes["condition"] < len(subject.study["conditions"]),
        )


def _read(names: list[str]) -> str:
    return "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)


@cache
def _environment(form: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=_for_html if form == "html" else _for_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "percent": percent, "code_span": _code_span}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _for_html(value: object) -> str:
    return value if isinstance(value, Markup) else printable(str(value))


def _for_markdown(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    text = MARKDOWN.sub(r"\\\g<0>", printable(re.sub(r"\s*\n\s*", " ", str(value))))
    return Markup(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def _code_span(text: str) -> Markup:
    """Nothing can be escaped inside backticks, so a text that could end them goes without."""
    return Markup(f"`{text}`") if re.fullmatch(r"[\w ./=,'-]+", text) else _for_markdown(text)
