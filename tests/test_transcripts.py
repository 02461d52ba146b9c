import gzip
import json
import logging
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from earmark.errors import BadInput
from earmark.exchange import transcripts

REFERENCES = "007\tthe cat sat\nu2\tnull and NA\nu3\tgood bye\n"
HEARD = {"007": "the cat", "u2": "null", "u3": ""}
SRT = "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>the</i>\r\n\r\n2\r\n00:00:02,000 --> 00:00:03,000\r\ncat\r\n"
VTT = "WEBVTT\nKind: captions\n\nNOTE a\nremark\n\nintro\n00:01.000 --> 00:02.000 line:0\n<v Ann><c.x>null</c>\n"
STM = """;; LABEL "O" "Overall" "All"
call A ann 0 2 <O,F> hello { um / @ } there
call A gap 2 3 IGNORE_TIME_SEGMENT_IN_SCORING
call A ann 4 6 <unk> good bye
call B bob 1 3 <O,M> yes
"""
CTM = """;; words
call A 4.5 0.2 bye 0.9
call A 0.1 0.4 hello
call A 1.7 0.4 there
call A 2.2 0.2 music
call A 3.2 0.2 good
call A 9.0 0.2 now
"""


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def remarks(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("earmark"), "handlers", [caplog.handler])
    return caplog


def write(name, content):
    path = Path(name)
    if isinstance(content, dict):
        for inner, text in content.items():
            write(path / inner, text)
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    data = content if isinstance(content, bytes) else content.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def read(name, content, references=("ref.tsv", REFERENCES), choices=()):
    return transcripts.read([write(name, content)], references and write(*references), "en", choices)


def by_id(rows, column="hypothesis"):
    return dict(rows.select("clip_id", column).rows())


def by_system(rows):
    return {system: part["hypothesis"].to_list() for (system,), part in rows.group_by("engine", maintain_order=True)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sys.csv", "\ufeffOur run\r\n\r\nUtterance ID;Transcript\r\n007;the cat\r\n;\r\nu2;null\r\nu3;\r\n"),
        ("sys.csv", "uttId,Prediction\n007,the cat\nu2,null\nu3,\n"),
        ("sys.tsv", "007\tthe cat\nu2\tnull\nu3\t\n"),
        ("sys.tsv", "Our run\t\n\n007\tthe cat\nu2\tnull\nu3\t\n"),
        ("sys.txt.gz", "007 the cat\n\nu2  null\nu3\n"),
        ("sys/text", "007 the cat\nu2 null\nu3\n"),
        ("sys", {"text": "007 the cat\nu2 null\nu3\n"}),
        ("sys.json.gz", json.dumps(HEARD)),
        ("sys.json", json.dumps([{"id": key, "text": text} for key, text in HEARD.items()], indent=1)),
        ("sys.json", json.dumps({key: {"text": text, "confidence": 1} for key, text in HEARD.items()})),
        ("all.json", json.dumps({"sys": HEARD})),
        (
            "sys.json",
            "\n".join(
                json.dumps({"audio_filepath": f"/a/{k}.wav", "text": "x", "pred_text": t}) for k, t in HEARD.items()
            ),
        ),
        ("sys.trn", ";; made by hand\nthe cat (007)\nnull (u2)\n(u3)\n"),
        ("sys.hyp", "the cat (007)\nnull (u2)\n(u3)\n"),
        ("sys.ctm", "007 1 0.5 0.1 cat 0.9\n007 1 0.1 0.1 the 1.0\nu2 1 0 1 null\n"),
        ("sys.stm", "007 1 a 1 2 cat\n007 1 a 0 1 the\nu2 1 b 0 1 null\nu3 1 b 0 1\n"),
        ("sys", {"007.srt": SRT, "u2.VTT.gz": VTT, "u3.wav.txt": "", "u3.wav": "RIFF", "._007.srt": b"\xff"}),
    ],
)
def test_every_format_reads_the_same(name, content):
    rows = read(name, content)
    assert (by_id(rows), set(rows["engine"]), set(rows["status"])) == (HEARD, {"sys"}, {"answered"})


def test_a_workbook_and_parquet_with_a_column_for_each_system():
    header, row = ["ID", "Ground Truth", "Hyp A", "B (prediction)", "pred_score"], ["007", "NA", "null", "NA", "0.5"]
    pl.DataFrame([row], header, orient="row").write_parquet("t.parquet")
    book = openpyxl.Workbook()
    for cells in (["Results"], header, row):
        book.active.append(cells)
    book.save("t.xlsx")
    for name in ("t.parquet", "t.xlsx"):
        assert by_system(transcripts.read([Path(name)], None, "en")) == {"A": ["null"], "B": ["NA"]}


def test_unmarked_columns_are_systems_if_they_resemble_the_references_and_that_is_said(remarks):
    table = "id,reference,whisper,nova,notes\n1,the cat sat,The cat sat.,a cat sat,noisy line\n"
    assert by_system(read("t.csv", table, None)) == {"whisper": ["The cat sat."], "nova": ["a cat sat"]}
    assert "whisper, nova; not notes" in remarks.text
    chosen = read("t.csv", table, None, ["hypothesis=nova", "hypothesis=Notes"])
    assert list(by_system(chosen)) == ["nova", "notes"]


def test_two_columns_that_could_be_the_reference_need_a_choice():
    table = "audio_id,audio_duration,old_reference_text,new_reference_text,a_prediction,a_label\n1.wav,2.5,x,y,z,ok\n"
    with pytest.raises(BadInput, match=r"could each be the reference.*--column reference=NAME"):
        read("t.csv", table, None)
    rows = read("t.csv", table, None, ["reference=new_reference_text"])
    assert rows.select("engine", "reference", "hypothesis", "duration_s").rows() == [("a", "y", "z", 2.5)]
    with pytest.raises(BadInput, match="Did you mean 'new_reference_text'"):
        read("t.csv", table, None, ["reference=new_reference"])


def test_a_nemo_manifest_holds_both_sides_and_several_parts_of_one_file():
    line = '{{"audio_filepath": "/d/a.wav", "offset": {}, "duration": 2.5, "text": "yes", "pred_text": "yeah"}}\n'
    rows = read("m.json", line.format(0) + line.format(2.5), None)
    assert rows.select("clip_id", "reference", "hypothesis", "duration_s").rows() == [
        ("/d/a", "yes", "yeah", 2.5),
        ("/d/a@2.5", "yes", "yeah", 2.5),
    ]
    assert len(read("m.json", line.format(0), None)) == 1


def test_a_table_with_both_sides_needs_no_ids():
    assert by_system(read("t.csv", "ref,hyp\nyes,no\nyes,no\n", None)) == {"t": ["no", "no"]}


def test_a_row_that_stands_twice_with_the_same_text_counts_once_and_that_is_said(remarks):
    assert len(read("t.csv", "id,ref,hyp\n1,a,b\n1,a,b\n", None)) == 1
    assert "t.csv line 3: '1' is also at t.csv line 2" in remarks.text


def test_null_and_an_absent_id_are_failures():
    rows = read("sys.json", '{"007": null, "u2": ""}')
    assert by_id(rows, "status") == {"007": "failed", "u2": "answered", "u3": "failed"}


def test_a_headerless_line_is_not_taken_for_a_header():
    references = 'a1\tsee the id, reference, here\na2\ttext\na3\t"open\n'
    rows = read("sys.json", '{"a1": ""}', ("ref.tsv", references))
    assert rows["reference"].to_list() == ["see the id, reference, here", "text", '"open']


def test_ctm_words_go_to_stm_segments_by_their_midpoints(remarks):
    rows = read("sys.ctm", CTM, ("ref.stm", STM))
    assert rows.select("clip_id", "speaker", "reference", "hypothesis", "duration_s").rows() == [
        ("call_A_0.000_2.000", "ann", "hello { um / @ } there", "hello there", 2),
        ("call_A_4.000_6.000", "ann", "<unk> good bye", "good bye now", 2),
        ("call_B_1.000_3.000", "bob", "yes", "", 2),
    ]
    assert "no words for 1 clips" in remarks.text


def test_nested_alternations_are_multiplied_out():
    rows = read("sys.trn", "x (s-1)", ("ref.trn", "or { a / b { c / @ } / { d / e } } and/or (s-1)"))
    assert rows["reference"].item() == "or { a / b c / b / d / e } and/or"


def test_a_ctm_reference_states_alternatives():
    lines = ["0 1 well", "* * <ALT_BEGIN>", "1 1 um", "* * <ALT>", "* * <ALT_END>", "2 1 yes"]
    rows = read("sys.ctm", "f A 0 1 yes", ("ref.ctm", "".join(f"f A {line}\n" for line in lines)))
    assert rows["reference"].item() == "well { um / @ } yes"


@pytest.mark.parametrize(
    ("name", "content", "speakers"),
    [
        ("ref.trn", "x (ann-1)\ny (bob_2)\n", ["ann", "bob"]),
        ("ref.trn", "x (ann-1)\ny (other)\n", [None, None]),
        ("ref", {"text": "1 x\n2 y\n", "utt2spk": "1 Ann\n2 bob\n"}, ["ann", "bob"]),
        ("ref.csv", "id,text,Speaker ID\n19-198-0001,x,Ann\n", ["ann"]),
        ("ref.tsv", "19-198-0001\tx\n26-495-0000\ty\n", ["19", "26"]),
        ("ref.tsv", "19-198-0001\tx\n2026-01-31\ty\n", [None, None]),
    ],
)
def test_speakers_are_taken_where_the_format_states_them(name, content, speakers):
    references = transcripts.Transcripts([], write(name, content)).references
    assert read("sys.json", json.dumps(dict.fromkeys(references, "")), (name, content))["speaker"].to_list() == speakers


def test_two_plain_texts_are_one_clip():
    rows = read("sys.srt", SRT, ("said.txt", "The cat\nsat down.\n"))
    assert rows.select("engine", "reference", "hypothesis").rows() == [("sys", "The cat sat down.", "the cat")]


def test_a_number_that_opens_a_text_is_no_id():
    assert read("sys.txt", "2020 was bad", ("said.txt", "2021 was bad"))["hypothesis"].item() == "2020 was bad"


def test_files_of_one_name_are_named_after_their_folders():
    files = [write(f"{system}/hyp.txt", "007 x\n") for system in "ab"] + [write(f"c/{key}.txt", "2 x") for key in HEARD]
    rows = transcripts.read(files, write("ref.tsv", REFERENCES), "en")
    assert by_system(rows) == {"a": ["x", None, None], "b": ["x", None, None], "c": ["2 x"] * 3}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.json", '{\n"007": "a: \\"{",\n"007": "b"}', r"s.json line 3: s also answers '007' at s.json line 2"),
        ("s.json", '{"007": ["a"]}', "line 1: the value of '007' is no text"),
        ("s.json", '{\n"007": "a",\n}', "line 3: this is no valid JSON"),
        ("s.json", '{"007": "\\ud800"}', "half of a Unicode character"),
        ("s.json", "{}", "holds no hypotheses"),
        ("s.jsonl", '{"id": "007", "text": "a", "text": "b"}', "line 1: the key 'text' stands twice"),
        ("s.tsv", "007\ta\n7\tb\n", "line 2: '7' has no reference.*look like '007'"),
        ("s.tsv", "007;a\n", "no header row and no tabs"),
        ("s.tsv", "007\ta\tb\n", "line 1: 3 cells and no header"),
        ("s.tsv", "007\ta\nu2 b c\n", "line 2: this is not an id, a tab and a text"),
        ("s.txt", "007 a\nu2 да\n".encode("cp1251"), "line 2: the file is not UTF-8"),
        ("s.csv", "id,hyp,prediction\n007,a,b\n", "could each be the hypothesis"),
        ("s.csv", "id,notes\n007,noisy\n", "no hypothesis column.*--column hypothesis=NAME"),
        ("s.csv", "id,system,a_hyp,b_hyp\n007,x,a,b\n", "and also a column for each"),
        ("s.trn", "a (007)\nb\n", "line 2: the line does not end in an id"),
        ("s.ctm", "007 1 0,5 1 a\n", "line 1: '0,5' is no time"),
        ("s.ctm", "007 1 0 1 two words\n", "line 1: this is not `recording"),
        ("s.stm", "007 1 a 2 1 x\n", "line 1: the segment ends before it starts"),
        ("s.xls", "", "does not read .xls"),
        ("s", {"007.srt": "1\n00:00:01 -> 00:00:02\nx\n"}, "007.srt line 1: a cue must start"),
        ("s", {"007.srt": SRT, "007.txt": "x"}, "are different transcripts of one recording"),
        ("s", {"007.wav": ""}, "holds no .txt"),
    ],
)
def test_bad_hypotheses_name_the_place_and_the_cause(name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.json", '{"1": "a",\n"1": "b"}', "line 2: '1' has another reference"),
        ("r.tsv", "a/1\tx\nb/1\ty\n", "'1' could be 'a/1' or 'b/1'"),
        ("r.trn", "{ a / b (1)\n", "line 1: an alternation is not closed"),
        ("r.stm", STM, "Against STM segments, give a CTM"),
        ("r", {"text": "1 x\n2 y\n", "utt2spk": "1 ann\n"}, "line 2: '2' is not in"),
        ("r.tsv", "", "holds no references"),
    ],
)
def test_bad_references_name_the_place_and_the_cause(name, content, message):
    with pytest.raises(BadInput, match=message):
        read("s.json", '{"1": "a"}', (name, content))


@pytest.mark.slow
def test_published_outputs_read_whole(shared):
    folder = shared / "text/librispeech-clean-raw"
    files = [folder / f"transcripts/librispeech-{name}.json.gz" for name in ("rev", "resemble")]
    rows = transcripts.read(files, folder / "references.tsv", "en").filter(status="answered")
    assert dict(rows["engine"].value_counts().rows()) == {"librispeech-rev": 2582, "librispeech-resemble": 1289}
    assert rows["speaker"].n_unique() == 40
    halas = transcripts.read(
        [shared / "text/halas/halas.csv"], None, "en", ["reference=corrected_reference_text"], "silence"
    )
    assert (len(halas), halas["engine"].n_unique(), halas["duration_s"].null_count()) == (9 * 1599, 9, 0)


def test_nists_example_stm_reads(shared):
    references = transcripts.Transcripts([], shared / "audio/layouts/stm/test01.stm").references.values()
    assert [(entry.speaker, entry.text) for entry in references] == [
        ("chris", "JAVA WILL RULES THE WORLD"),
        ("jerome", "OR NOT { je / e / fr / sdg } De-"),
        ("nico", "NICO IS HERE"),
        ("jon", ""),
    ]


def test_a_word_in_parentheses_is_optional_in_nists_references():
    rows = read("sys.trn", "x (s-1)", ("ref.trn", "(%HESITATION) a (farmer) (sh-) { (so) / well } (s-1)"))
    assert rows["reference"].item() == "(%HESITATION) a { farmer / @ } (sh-) { so / @ / well }"


def test_a_hypothesis_takes_the_alternatives_that_fit_and_ids_match_in_any_case():
    lines = ["* * <ALT_BEGIN>", "0 1 it", "1 1 is", "* * <ALT>", "0 1 it", "1 1 has", "* * <ALT_END>", "2 1 (uh)"]
    ctm = "".join(f"CALL a {line}\n" for line in [*lines, "3 1 gone"])
    assert read("sys.ctm", ctm, ("ref.stm", "call A ann 0 4 it has gone"))["hypothesis"].item() == "it has gone"
    assert by_id(read("sys.trn", "{ a / the } cat (S-1)", ("ref.trn", "the cat (s-1)"))) == {"s-1": "the cat"}


def test_words_in_overlapping_segments_go_where_they_fit():
    stm = "m 1 ann 0 6 the plan is very good\nm 1 bob 1 4 yes the best\n"
    ctm = "".join(f"m 1 {at * 0.5} 0.4 {w}\n" for at, w in enumerate("the plan yes is the very rest good".split()))
    assert read("sys.ctm", ctm, ("ref.stm", stm))["hypothesis"].to_list() == ["the plan is very good", "yes the rest"]


def test_nists_channels_find_the_sides_of_a_call():
    references = ("ref.csv", "audio,channel,text\ncall.wav,1,yes\ncall.wav,2,no\n")
    assert by_id(read("sys.ctm", "call B 0 1 no\ncall A 1 1 yes\n", references)) == {"call_1": "yes", "call_2": "no"}
    rows = read("sys.csv", "file,channel,text\n/x/call.wav,right,no\n/x/call.wav,left,yes\n", references)
    assert by_id(rows) == {"call_1": "yes", "call_2": "no"}


def test_seglst_gives_a_text_for_each_session():
    segments = [("u2", 1, "b"), ("u2", 0, "a"), ("007", 0, "c")]
    listed = [{"session_id": s, "speaker": w, "start_time": t, "end_time": 2, "words": w} for s, t, w in segments]
    assert by_id(read("sys.json", json.dumps(listed))) == {"007": "c", "u2": "a b", "u3": None}


def label_studio(*annotations):
    def result(text, start):
        return {"type": "textarea", "from_name": "transcription", "value": {"text": [text], "start": start, "end": 9}}

    done = [{"result": [result(*region) for region in regions]} | more for regions, more in annotations]
    return {"id": 7, "data": {"audio": "/data/upload/3/0f1e2d3c-one.wav"}, "annotations": done}


@pytest.mark.parametrize("name", ["one", "7", "0f1e2d3c-one.wav"])
def test_a_label_studio_task_is_its_regions_in_order_under_its_audios_name(name):
    task = label_studio(([("skipped", 0)], {"was_cancelled": True}), ([("there", 2), ("hello", 1)], {}))
    rows = read("sys.tsv", f"{name}\thi\n", ("export.json", json.dumps([task])))
    assert rows.select("clip_id", "reference", "hypothesis").rows() == [("one", "hello there", "hi")]


def test_a_label_studio_task_needs_one_annotation():
    with pytest.raises(BadInput, match="task 7: its annotations differ"):
        read("sys.tsv", "one\thi\n", ("e.json", json.dumps([label_studio(([("a", 0)], {}), ([("b", 0)], {}))])))
    with pytest.raises(BadInput, match="task 7: the reference is blank"):
        read("sys.tsv", "one\thi\n", ("e.json", json.dumps([label_studio()])))


def test_a_lone_text_keeps_its_first_word_unless_that_is_the_references_name():
    assert read("sys.txt", "MP3 won", ("said.txt", "MP3 won")).row(0, named=True)["reference"] == "MP3 won"
    assert read("sys.txt", "u_1 it won", ("u_1.txt", "it won"))["hypothesis"].item() == "it won"


@pytest.mark.slow
def test_ids_and_texts_are_read_once_and_load_no_other_reader():
    write("said.tsv", "u1\tthe cat\nu2\tgood bye\n")
    write("heard.json", json.dumps({"u1": "the cat", "u2": "bye"}))
    program = (
        "import sys; from pathlib import Path; from earmark.exchange import transcripts;"
        "sys.addaudithook(lambda event, given: event == 'open' and print(given[0]));"
        "transcripts.read([Path('heard.json')], Path('said.tsv'), 'en'); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (printed.count("said.tsv"), printed.count("heard.json")) == (1, 1)
    unneeded = ["exchange.labels", "exchange.subtitles", "exchange.tiers", "exchange.timed_text", "tables.workbook"]
    assert not {f"earmark.{name}" for name in unneeded} & set(printed)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("heard.tsv", "u1\t\x1b[31m\x1b[Kred\x1b(B\x1b[m"),
        ("heard.json", '{"u1": "\\u001b[38:5:196mred\\u001b[0m"}'),
        ("heard.tsv", "u1\t1 0.10 0.20 red "),
    ],
    ids=["console", "json", "ctm"],
)
def test_colours_and_a_ctms_times_are_no_words(name, line):
    assert by_id(read(name, f"{line}\n", ("ref.tsv", "u1\tred cat\n"))) == {"u1": "red"}
