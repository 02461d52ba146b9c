import csv
import gzip
import io

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import tables
from earmark.errors import BadInput

ROLES = {"id": ["id"], "text": ["text"]}
ROWS = [("007", "null"), ("2", "yes, NA")]


def read(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = tables.read(path, ROLES)
    return [(row.cells[table.required("id")], row.cells[table.required("text")]) for row in table.rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'id,text\n007,null\n2,"yes, NA"'),
        ("t.csv", 'id, text\n007,null\n2, "yes, NA"\n'),
        ("t.CSV", "\ufeffID;Text;\r\n007;null;\r\n;;\r\n\r\n2;yes, NA;\r\n"),
        ("t.csv", "sep=;\nCalls, by id\n\ntext;id\rnull;007\ryes, NA;2\r"),
        ("t.txt", 'id\ttext\n007\tnull\nid\ttext\n"2"\t"yes, NA"\n'),
        ("t.tsv.gz", gzip.compress(b"id\ttext\n007\tnull\n2\tyes, NA\n")),
        ("t.jsonl", '{"id": "007", "text": "null"}\n\n{"text": "yes, NA", "id": 2}\n'),
    ],
)
def test_a_table_as_people_save_it_reads_the_same(tmp_path, name, content):
    assert read(tmp_path / name, content) == ROWS


def test_parquet_and_workbooks_read_the_same(tmp_path):
    pl.DataFrame(ROWS, ["id", "text"], orient="row").write_parquet(tmp_path / "t.parquet")
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Calls 2026"], [], ["Id", "TEXT"], [7, "null"], [], [2, "yes, NA"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.parquet") == read(tmp_path / "t.xlsx") == ROWS


def test_unmatched_quotes_in_a_tsv_swallow_no_rows(tmp_path):
    texts = ['"Go on', "plain", 'he said"', '"Yes," she said', '"open']
    content = "id\ttext\n" + "".join(f"{index}\t{text}\n" for index, text in enumerate(texts))
    assert [text for _, text in read(tmp_path / "t.tsv", content)] == texts


@given(st.lists(st.text('ab "\u2028\x0c\n', max_size=12), min_size=1, max_size=5), st.sampled_from("\t,;"))
def test_what_a_csv_writer_writes_reads_back(tmp_path_factory, texts, delimiter):
    rows = [(str(index), f"x{text}") for index, text in enumerate(texts)]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("id", "text"), *rows])
    assert read(tmp_path_factory.getbasetemp() / "t.csv", content.getvalue()) == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,text\n1,a\n2,да\n".encode("cp1251"), "line 3: the file is not UTF-8"),
        ("t.csv", "id,text\n1,a\n".encode("utf-16-le"), "line 1: the file is not UTF-8"),
        ("t.csv", "id,text\n1,yes, please\n", "line 2: 3 cells under a header of 2"),
        ("t.csv", 'id,text\n1,"a\n2,b\n3,c"\n', "line 2: a quote is not closed"),
        ("t.csv", "1,a\n2,b\n", "no header row"),
        ("t.csv", "", "no header row"),
        ("t.csv", "id,text\n", "no rows"),
        ("t.csv", "id,text,text\n1,a,b\n", "two columns are named 'text'"),
        ("t.csv", "id,text,Text\n1,a,b\n", "could each be the text"),
        ("t.jsonl", '{"id": 1, "text": "a"}\n{"id": 2,', "line 2: this is no JSON object"),
        ("t.xlsx", "id,text\n", "no readable workbook"),
        ("t.parquet", "id,text\n", "no readable Parquet"),
        ("t.csv.gz", "id,text\n", "Cannot read"),
    ],
)
def test_a_bad_table_names_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path / name, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(BadInput, match="limit of 1024 MiB"):
        read(tmp_path / "t.csv")
