"""The dataset card: a bundle's README.md."""

import json
import re
from collections.abc import Iterator

import polars as pl

from earmark.analysis.comparison import shown_verdict
from earmark.errors import printable
from earmark.schemas import Description
from earmark.views.terminal import hourly, with_interval

CARD = "README.md"
TITLES = ["Corpus", "Condition", "Engine", "Clips", "Coverage %", "WER % [95%]", "Unit", "Change [95%]", "Verdict"]
TITLES += ["Cost per audio hour", "Signature"]
ABOUT = """\
## Checking it

```sh
sha256sum --check SHA256SUMS
earmark verify .                    # recomputes the figures, offline
earmark compare .                   # ranks the engines
earmark rescore . --methodology v3.1  # where the texts are here
```

| File | Holds |
|---|---|
| `summary.parquet` | A row of figures for each engine, condition and corpus |
| `clips.parquet` | A row for each hypothesis: its counts and, where the licence allows, its texts |
| `audio.parquet`, `audio/` | What the engines heard, where the licences allow |
| `study.json` | The methodology, the settings of engines and conditions, and the prices |

Clips and speaker groups have random labels. Do not try to identify the speakers.
"""


def card(study: Description, summary: pl.DataFrame) -> str:
    parts = [
        _header(study),
        f"# {_text(study['name'])}\n\nSpeech recognizers compared with Earmark {study['bundle']['earmark']}.\n",
        figures(study, summary),
        "\n".join(["## Licences and credit\n", *_credits(study), ""]),
    ]
    if withheld := study["bundle"]["withheld"]:
        parts.append("\n".join(["## Withheld\n", *(f"- {_text(each)}" for each in withheld), ""]))
    return "\n".join([*parts, ABOUT])


def figures(study: Description, summary: pl.DataFrame) -> str:
    """Return the card's table of figures. `verify` looks for these exact lines, so any change breaks old bundles."""
    lines = [f"| {' | '.join(TITLES)} |", "|---" * len(TITLES) + "|"]
    for run in summary.sort("corpus", "condition", "wer", "engine", nulls_last=True).iter_rows(named=True):
        cells = [
            *(_text(run[name]) for name in ("corpus", "condition")),
            _text(run["engine"]) + (" (trained on this data set)" if run["trained_on"] else ""),
            str(run["clips"]),
            f"{int(1000 * run['coverage']) / 10:g}",
            with_interval(run, "wer"),
            run["unit"] or "-",
            with_interval(run, "delta", signed=True)
            + (f" against {_text(run['baseline'])}" if run["baseline"] else ""),
            shown_verdict(run) or "-",
            _text(hourly(run) or "unknown"),
            _text(run["signature"]),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    method = f"{_text(study['methodology']['name'])}, with {study['statistics']['interval']} intervals"
    said = f"The methodology is {method}. WER is on the clips that all compared runs answered."
    notes = summary["note"].drop_nulls().unique().sort()
    return "\n".join(["## Figures\n", said, "", *lines, *(f"\n{_text(note)}" for note in notes), ""])


def _header(study: Description) -> str:
    """Return the card's YAML front matter. Values are written as JSON, which is valid YAML and quotes every string."""
    fields = {
        "pretty_name": study["name"],
        "language": sorted({each for corpus in study["corpora"].values() for each in corpus["language"].split("+")}),
        "task_categories": ["automatic-speech-recognition"],
        "license": "other",
        "license_name": "see-licences-and-credit",
        "license_link": CARD,
        "configs": [{"config_name": name, "data_files": f"{name}.parquet"} for name in ("clips", "summary")],
    }
    return "\n".join(["---", *(f"{name}: {json.dumps(value)}" for name, value in fields.items()), "---", ""])


def _credits(study: Description) -> Iterator[str]:
    for name, corpus in study["corpora"].items():
        origin = _text(corpus["origin"] or "origin not stated") + (" (synthetic speech)" if corpus["synthetic"] else "")
        terms = f"Texts: {_terms(corpus['licence'])}" if corpus["texts"] else "Figures only."
        yield f"- **{_text(name)}**: {origin}. {terms} {_text(corpus['terms'] or '')}".rstrip()
        for audio in (each for each in study["bundle"]["audio"] if each["corpus"] == name):
            condition = audio["condition"]
            change = "converted to mono FLAC" if condition == "clean" else "changed by that condition"
            added = "".join(f" With {_text(s['origin'])}: {_terms(s['licence'])}" for s in audio["sounds"])
            yield f"  - Audio under {_text(condition)}, {change}: {_terms(audio['licence'])}{added}"


def _terms(licence: str) -> str:
    links = [
        f" <https://creativecommons.org/licenses/{kind.lower()}/{version}/>"
        for kind, version in re.findall(r"CC-(BY(?:-NC)?(?:-SA)?)-(\d\.\d)", licence)
    ]
    duties = {"-NC": "; non-commercial use only", "-SA": "; share changes under the same licence"}
    return _text(licence) + "".join([*links, *(duty for mark, duty in duties.items() if mark in licence)]) + "."


def _text(written: str) -> str:
    """Return a text on one line, with the characters of Markdown and HTML escaped."""
    line = printable(" ".join(written.split()))
    return re.sub(r"[\\`*_\[\]<>|&~$!#{}]|:(?=//)", lambda found: f"&#{ord(found[0])};", line)
