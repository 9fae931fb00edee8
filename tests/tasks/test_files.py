import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_harness import files
from eval_harness.errors import UserError
from eval_harness.files import GOLD, PROBLEM, PROBLEM_ID, Row, read_rows, write_jsonl

ANSWERS = ["025", "27.0", "12345678901234567890", "NA", "None", "0.10"]
ROWS = [{"problem": f'Café, "{i}";\nnext', "answer": answer} for i, answer in enumerate(ANSWERS)]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def table(delimiter=",", header=("problem", "answer"), rows=ROWS):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def parquet(columns):
    buffer = io.BytesIO()
    pq.write_table(columns, buffer)
    return buffer.getvalue()


SAVED = {
    "plain.jsonl": JSONL,
    "bom crlf blank lines.jsonl": "\ufeff\r\n" + JSONL.replace("\n", "\r\n \r\n"),
    "zipped.JSONL.gz": gzip.compress(JSONL.encode()),
    "lines.json": JSONL,
    "list.json": "\n" + json.dumps(ROWS, indent=2),
    "list.jsonl": json.dumps(ROWS),
    "plain.csv": table(),
    "excel.csv": "\ufeff" + (table(";") + ";\n\n").replace("\n", "\r\n"),
    "other names.csv": table(header=(" Question ", "Ground Truth")),
    "tabs.tsv": table("\t"),
    "zipped.csv.gz": gzip.compress(table().encode()),
    "plain.parquet": parquet(pa.Table.from_pylist(ROWS)),
    "zipped.parquet.gz": gzip.compress(parquet(pa.Table.from_pylist(ROWS))),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_rows_however_it_was_saved(save, name):
    rows = read_rows(save(SAVED[name], name))
    assert [{"problem": row.text(*PROBLEM), "answer": row.text(*GOLD)} for row in rows] == ROWS


@pytest.mark.parametrize("number", ["27.0", "0.10", "1e5", "12345678901234567890", "0.12345678901234567890123"])
def test_json_numbers_keep_their_spelling(save, number):
    (row,) = read_rows(save(f'{{"answer": {number}}}'))
    assert row.text("answer") == number


def test_parquet_floats_gain_no_digits_and_no_exponent(save):
    columns = pa.table({"single": pa.array([0.1], pa.float32()), "double": [0.00001]})
    (row,) = read_rows(save(parquet(columns), "a.parquet"))
    assert (row.text("single"), row.text("double")) == ("0.1", "0.00001")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "\n\n", "no rows"),
        ("a.json", "[]", "no rows"),
        ("a.csv", "problem,answer\n", "no rows"),
        ("a.xlsx", "", "unknown file type"),
        ("a.jsonl", '{"a": 1}\n\n{"a": ', "line 3: not valid JSON"),
        ("a.json", '[\n{"a": 1},\n{"a" 2}]', "line 3: not valid JSON"),
        ("a.jsonl", '{"a": 1}\n[1]', "row 2: not an object"),
        ("a.csv", "a,b\n1,2\n1,000,2\n", "row 3: 3 cells under a header of 2"),
        ("a.csv", 'a,b\n1,"2\n3,4\n', "row 2: not valid CSV"),
        ("a.csv", "answer,Answer\n1,2\n", "two columns are named 'answer'"),
        ("a.csv", "a,b\ncafé,1".encode("cp1252"), "not UTF-8"),
        ("a.csv", "a,b\n1,1".encode("utf-16"), "not UTF-8"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-20], "cannot read"),
        ("a.parquet", "version https://git-lfs", "not valid Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(save, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        list(read_rows(save(content, name)))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"gone\.jsonl: cannot read it \(No such file"):
        list(read_rows(tmp_path / "gone.jsonl"))


def test_an_oversized_row_is_refused(save, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROW_CHARACTERS", 100)
    with pytest.raises(UserError, match="row 2: over 100 characters"):
        list(read_rows(save([{"a": "x"}, {"a": "x" * 100}])))


def test_a_long_cell_passes_the_csv_modules_own_limit(save):
    (row,) = read_rows(save("response,gold\n" + "x" * 200_000 + ",1", "a.csv"))
    assert len(row.text("response")) == 200_000


def test_an_empty_gold_never_falls_back_on_the_models_answer():
    row = Row({"gold": None, "answer": "7"}, "f, row 1")
    with pytest.raises(UserError, match="f, row 1: 'gold' has no value"):
        row.text(*GOLD)
    with pytest.raises(UserError, match="no 'problem_id' column among 'gold', 'answer'"):
        row.text(*PROBLEM_ID)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(save):
    path = save("old")

    def rows():
        yield {"a": 1}
        raise UserError("bad row")

    with pytest.raises(UserError, match="bad row"):
        write_jsonl(path, rows())
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_text_cut_inside_a_character_can_be_written(tmp_path):
    write_jsonl(tmp_path / "a.jsonl.gz", [{"response": "\ud83d"}])
    assert [row.data for row in read_rows(tmp_path / "a.jsonl.gz")] == [{"response": "\ud83d"}]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_csv_and_jsonl(tmp_path_factory, texts, delimiter):
    folder = tmp_path_factory.mktemp("round-trip")
    rows = [{"problem": text, "answer": "1"} for text in texts]
    (folder / "a.csv").write_bytes(table(delimiter, rows=rows).encode())
    write_jsonl(folder / "a.jsonl", rows)
    assert [row.data for name in ("a.csv", "a.jsonl") for row in read_rows(folder / name)] == rows * 2
