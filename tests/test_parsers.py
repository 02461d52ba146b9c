"""The parsers that Earmark has of its own: what is written reads back, and any other text is read or refused.

For a longer search: `EARMARK_FUZZ=2000 pytest tests/test_parsers.py`, which draws new examples each time.
"""

import csv
import gzip
import io
import json
import os
import re
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from earmark import methodologies, tables
from earmark.config import params
from earmark.corpora import layouts
from earmark.errors import BadInput
from earmark.exchange import transcripts
from earmark.io.parquet import Table
from earmark.results import sides
from earmark.results.opening import NoSuchRevision
from earmark.results.result import Result
from earmark.schemas import CLIPS
from earmark.settings import BUILT_IN, build

FUZZ = int(os.environ.get("EARMARK_FUZZ", 0))
searching = settings(max_examples=FUZZ or 25, derandomize=not FUZZ, phases=[Phase.generate])

PIECES = [
    *"\t\n\r ,;:\"'\\/{}[]()<>|*&!%@#~-.=?_\0\ufeff\u2028²٣яé",
    *["", "-1", "0", "1e999", "nan", "inf", "null", "true", "[]", "{}", '""', "\\ud800", "\\u0000", "-->", ";;"],
    *["9" * 400, "9" * 5000, "x" * 300, "[" * 600, "..", "!!int ", "!!set ", "<<: ", "&a ", "*a", "? ", "2026-13-45"],
]
TOKEN = re.compile(r'"[^"\n]*"|[\w.]+|.', re.DOTALL)
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from([0, 1, 1, 3]), st.sampled_from(PIECES) | st.text(max_size=4)),
    min_size=1,
    max_size=4,
)
WORDS = st.lists(st.text("abяé", min_size=1, max_size=5), min_size=1, max_size=4).map(" ".join)
CELLS = st.text('aя ,;"\t\\', max_size=8).map("x{}x".format)

REFERENCES = {
    "r.tsv": "id\treference\tspeaker\tduration\na_1\tred cat\tann\t1.5\na_2\tone {dog/fox}\tbob\t2\n",
    "r.trn": "red (uh) cat (a_1)\none { dog / fox / @ } (a_2)\n",
    "r.stm": ";; note\na_1 A ann 0.0 1.5 <o,f0> red cat\na_2 A bob 0 2 one { dog / fox }\n",
    "r.ctm": "a_1 A 0.1 0.2 red\na_2 A * * <ALT_BEGIN>\na_2 A 0 1 dog\na_2 A * * <ALT>\na_2 A 0 1 fox\na_2 A * * <ALT_END>\n",  # noqa: E501
    "text": "a_1 red cat\na_2 one dog\n",
}
HYPOTHESES = {
    "h.csv": 'id,system,hypothesis,duration\na_1,s,"red, cat",1.5\na_2,s,one dog,2\n',
    "h.jsonl": '{"id": "a_1", "pred_text": "red", "duration": 1.5}\n{"id": "a_2", "pred_text": null}\n',
    "h.json": '{"s": {"a_1": "red", "a_2": null}}',
    "records.json": '{"a_1": {"hypothesis": "red", "duration": 1}, "a_2": {"hypothesis": "dog"}}',
    "h.ctm": "a_1 A 0.1 0.2 red 0.9\na_2 A 0.5 0.2 dog\n",
    "a_1.srt": "1\n00:00:01,000 --> 00:00:02,500\n<i>red</i> &amp; &#99;at\n",
    "a_1.vtt": "WEBVTT\n\nNOTE n\n\n00:01.000 --> 00:02.500\n<v Ann>red cat\n",
}
RECORDING = '{"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}]}'
SUPERVISION = '{"id": "s", "recording_id": "r", "start": 0.5, "duration": 1, "channel": 0, "text": "red"}'
LAYOUTS = {
    "table": {"clips.csv": "audio,text,speaker,channel,start,end\na.wav,red cat,ann,1,0:01.5,3\n"},
    "folder": {"a.txt": "red cat\n"},
    "kaldi": {"wav.scp": "r a.wav\n", "text": "u red\n", "segments": "u r 0.5 1.5 0\n", "utt2spk": "u ann\n"},
    "nemo": {"manifest.json": '{"audio_filepath": "a.wav", "text": "red", "duration": 1.5, "offset": 2}\n'},
    "lhotse": {"recordings.jsonl": RECORDING, "supervisions.jsonl": SUPERVISION},
    "fleurs": {"test.tsv": "1\ta.wav\tRed.\tred\tr e d\t16000\tMALE\n2\tb.wav\tCat.\tcat\tc a t\t8000\tMALE\n"},
    "common-voice": {
        "test.tsv": "client_id\tpath\tsentence\tup_votes\nann\ta.mp3\tRed.\t2\n",
        "clip_durations.tsv": "clip\tduration[ms]\na.mp3\t1500\n",
    },
    "voxpopuli": {"asr_test.tsv": "id\traw_text\tnormalized_text\tspeaker_id\n2020-a\tRed.\tred\t7\n"},
    "librispeech": {"1-2.trans.txt": "1-2-0000 RED CAT\n"},
}
PARAMS = (
    "study: demo # a\noverrides: [a=1]\nmethodology: v3\nstatistics:\n  interval: sign-flip\n  clear_change: 0.02\n"
)
HOUSE = "base: v3\nrules:\n  hesitations: false\naliases:\n  - [chatgpt, chat gpt]\n"


def mutated(text):
    """The text with a few of its tokens changed, or any text at all."""

    def edited(edits):
        tokens = TOKEN.findall(text)
        for place, length, piece in edits:
            at = place % (len(tokens) + 1)
            tokens[at : at + length] = [piece]
        return "".join(tokens)

    return st.one_of(*[EDITS.map(edited)] * 2, st.text(max_size=30))


@contextmanager
def folder_of(files):
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
        yield Path(folder)


def read_transcripts(files, hypotheses, references):
    with folder_of(REFERENCES | HYPOTHESES | files) as folder:
        return transcripts.read([folder / hypotheses], folder / references, "en")


def read_corpus(files):
    with folder_of({"a.wav": ""} | files) as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(layouts, "kinds_of", lambda group: {kind: BUILT_IN[group][kind] for kind in LAYOUTS})
        found = layouts.recognize(folder, "en")
        corpus = build("corpora", found | {"path": str(found["path"])}, "corpus")
        clips = corpus.read(Path, download=False)
    # All that is read is stored, and so must be text that Parquet can hold.
    rows = [(c.clip_id, c.reference, c.speaker, json.dumps(c.columns, ensure_ascii=False)) for c in clips]
    pl.DataFrame(rows, schema={n: CLIPS[n] for n in ("clip_id", "reference", "speaker", "columns")}, orient="row")
    return found["kind"], clips


def read_params(text, *choices):
    with folder_of({"params.yaml": text}) as folder:
        chosen = params.changed(folder / "params.yaml", choices)
        params.save(chosen, folder / "params.yaml")
        try:
            assert params.load(folder / "params.yaml") == chosen
        except BadInput as error:
            pytest.fail(f"What was saved does not load: {error}")
        return chosen


def read_methodology(text):
    with folder_of({"house.yaml": text}) as folder:
        return methodologies.resolve("house", folder)


def test_the_samples_that_are_mutated_are_themselves_read():
    assert all(len(read_transcripts({}, "h.ctm", name)) == 2 for name in REFERENCES)
    assert all(len(read_transcripts({}, name, "r.tsv")) == 2 for name in HYPOTHESES)
    for kind, files in LAYOUTS.items():
        found, clips = read_corpus(files)
        assert (found, clips[0].fault) == (kind, None)


@searching
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(["csv", "tsv", "jsonl", "csv.gz"]))
def test_a_table_reads_back(rows, suffix):
    text = io.StringIO()
    if suffix == "jsonl":
        text.writelines(json.dumps({"id": a, "text": b}) + "\n" for a, b in rows)
    else:
        csv.writer(text, delimiter="\t" if suffix == "tsv" else ",").writerows([("id", "text"), *rows])
    content = text.getvalue().encode()
    with folder_of({f"t.{suffix}": gzip.compress(content) if "gz" in suffix else content}) as folder:
        table = tables.read(folder / f"t.{suffix}", {"id": ["id"], "text": ["text"]})
    assert [(row.cells["id"], row.cells["text"]) for row in table.rows] == rows


@searching
@given(WORDS, WORDS)
def test_transcripts_read_back_in_each_format(first, second):
    said = {"a_1": first, "a_2": second}
    for name, content in {
        "h.trn": "".join(f"{text} ({key})\n" for key, text in said.items()),
        "h.txt": "".join(f"{key} {text}\n" for key, text in said.items()),
        "h.json": json.dumps(said),
        "h.ctm": "".join(f"{k} A 0.{n} 0.1 {w}\n" for k, text in said.items() for n, w in enumerate(text.split())),
    }.items():
        rows = read_transcripts({name: content}, name, "r.tsv")
        assert dict(rows.select("clip_id", "hypothesis").rows()) == said


@pytest.mark.parametrize("name", [*REFERENCES, *HYPOTHESES])
@searching
@given(st.data())
def test_any_transcripts_are_read_or_refused(name, data):
    text = data.draw(mutated((REFERENCES | HYPOTHESES)[name]))
    with suppress(BadInput):
        read_transcripts({name: text}, *(("h.ctm", name) if name in REFERENCES else (name, "r.tsv")))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "csv.gz"])
@searching
@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(1, 255)), min_size=1, max_size=3))
def test_a_binary_table_with_changed_bytes_is_read_or_refused(suffix, changes):
    content = bytearray(binary_table(suffix))
    for place, bits in changes:
        content[place % len(content)] ^= bits
    with folder_of({f"t.{suffix}": bytes(content)}) as folder, suppress(BadInput):
        tables.read(folder / f"t.{suffix}", {"id": ["id"], "text": ["text"]})


@cache
def binary_table(suffix):
    content = io.BytesIO()
    if suffix == "parquet":
        pl.DataFrame({"id": ["a"], "text": ["red"]}).write_parquet(content)
    elif suffix == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["id", "text"])
        book.active.append(["a", "red"])
        book.save(content)
    return content.getvalue() or gzip.compress(b"id,text\na,red\n", mtime=0)


@pytest.mark.parametrize("kind", LAYOUTS)
@searching
@given(st.data())
def test_any_corpus_is_read_or_refused(kind, data):
    name = data.draw(st.sampled_from(list(LAYOUTS[kind])))
    with suppress(BadInput):
        read_corpus(LAYOUTS[kind] | {name: data.draw(mutated(LAYOUTS[kind][name]))})


@searching
@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=8) | st.sampled_from(PIECES))
def test_a_choice_reads_back_from_params(value):
    chosen = read_params(PARAMS, f"study={value}", f"b={value}")
    assert (chosen.study, chosen.overrides) == (value, [f"b={value}"])


@settings(searching, max_examples=4 * searching.max_examples)
@given(mutated(PARAMS), st.sampled_from(["methodology=v1", "b=2", "statistics.clear_change=0.1"]))
def test_any_params_are_read_or_refused(text, choice):
    with suppress(BadInput):
        read_params(text, choice)


@searching
@given(st.lists(st.lists(WORDS, min_size=2, max_size=3), max_size=3))
def test_a_methodologys_aliases_read_back(groups):
    recipe = read_methodology(json.dumps({"aliases": groups}))
    assert recipe.aliases == tuple(sorted(tuple(sorted(group)) for group in groups))
    assert recipe.restored(json.loads(json.dumps(recipe.stored()))) == recipe


@settings(searching, max_examples=4 * searching.max_examples)
@given(mutated(HOUSE))
def test_any_methodology_is_read_or_refused(text):
    with suppress(BadInput):
        read_methodology(text)


def read_side(written, engine="tones", condition="clean"):
    """In a workspace whose last run, like its one revision `v1.0`, has two engines under two conditions."""
    clips = pl.DataFrame({"engine": [engine, engine, "OTHER", "OTHER"], "condition": [condition, "NOISY"] * 2})

    def open_result(revision="current"):
        if revision not in {"current", "v1.0"}:
            raise NoSuchRevision(revision)
        return Result({}, Table(clips), clips, label=revision)

    with folder_of({}) as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("conf", "data/scores"):
            (folder / name).mkdir(parents=True)
        for name in ("params.yaml", "data/scores/clips.parquet"):
            (folder / name).touch()
        patch.setattr(sides, "open_result", open_result)
        return sides.side(written, sides.Transcripts(None, None, methodologies.resolve("v1")))


@searching
@given(*[st.text("aя1_-", min_size=1, max_size=5)] * 2, st.sampled_from(["", "@v1.0"]))
def test_a_side_names_its_engine_condition_and_source(engine, condition, source):
    side = read_side(f"{engine}/{condition}{source}", engine, condition)
    assert (side.clips["engine", "condition"].rows(), side.label) == ([(engine, condition)], source[1:] or "current")


@settings(searching, max_examples=4 * searching.max_examples)
@given(mutated("tones/clean@v1.0").filter(lambda text: "\0" not in text))  # no argument can hold a NUL
@pytest.mark.slow
def test_any_side_is_found_or_refused(written):
    with suppress(BadInput):
        read_side(written)


LONG = "9" * 5000


@pytest.mark.parametrize(
    ("read", "given", "message"),
    [
        (read_params, [PARAMS.replace("demo", "2026-13-45")], "no valid YAML"),
        (read_params, [PARAMS.replace("demo", "[" * 600)], "no valid YAML"),
        (read_params, [PARAMS.replace("overrides", '"\\ud800"')], "half of a Unicode character"),
        (read_params, [PARAMS.replace("[a=1]", "[1]"), "b=2"], "overrides must be a list"),
        (read_params, ["statistics: 1", "statistics.clear_change=0.1"], "statistics must hold keys"),
        (read_methodology, [HOUSE.replace("v3", LONG)], "no valid YAML"),
        (read_side, ["x" * 300], "no file and no git revision"),
        (read_corpus, [{"manifest.json": '{"audio_filepath": "a.wav", "text": "\\ud800"}'}], "half of a Unicode"),
        (read_transcripts, [{"a_1.srt": HYPOTHESES["a_1.srt"].replace("99", LONG)}, "a_1.srt", "r.tsv"], "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_once_gave_a_traceback_is_refused(read, given, message):
    with pytest.raises(BadInput, match=message):
        read(*given)


def test_a_number_too_long_to_be_one_spoils_only_its_own_row():
    def last_clip(kind, name, old):
        return read_corpus(LAYOUTS[kind] | {name: LAYOUTS[kind][name].replace(old, old[0] + LONG + old[-1])})[1][-1]

    assert "as its channel" in last_clip("kaldi", "segments", " 0\n").fault
    assert "seven cells" in last_clip("fleurs", "test.tsv", "\t8000\t").fault
    assert last_clip("common-voice", "clip_durations.tsv", "\t1500\n").stated_s is None


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_damage_that_makes_a_library_panic_or_raise_its_own_error_is_refused(suffix, tmp_path):
    whole, path, refusals = binary_table(suffix), tmp_path / f"t.{suffix}", 0
    # Parquet's first pages, and the compressed data of the workbook's last member.
    start = 40 if suffix == "parquet" else whole.rindex(b"PK\x03\x04") + 49
    for at in range(start, start + 35):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            tables.read(path, {"id": ["id"], "text": ["text"]})
        except BadInput:
            refusals += 1
    assert refusals
