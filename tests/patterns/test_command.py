import json

import pytest
from click.testing import CliRunner

from eval_harness import files
from eval_harness.cli import main
from eval_harness.patterns import label_file, open_classifier

ROWS = [
    {"id": "007", "response": "Let me check. We use induction."},
    {"id": 2, "response": ""},
    {"id": 10**20, "response": "Café: 4."},
]


def patterns(tmp_path, text, *options, name="in.jsonl", out="out.jsonl"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return CliRunner().invoke(main, ["patterns", str(tmp_path / name), "--out", str(tmp_path / out), *options])


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def written(tmp_path):
    return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()]


def test_rows_come_back_whole_and_in_order(tmp_path):
    result = patterns(tmp_path, jsonl(ROWS))
    names = [["induction", "verification"], [], []]
    assert written(tmp_path) == [row | {"patterns": found} for row, found in zip(ROWS, names, strict=True)]
    assert ["induction", "1", "33.3%"] in [line.split() for line in result.output.splitlines()]


def test_evidence_and_a_taxonomy_of_ones_own_on_a_spreadsheet(tmp_path):
    mine = tmp_path / "mine.yaml"
    mine.write_text("patterns: [{name: guess, definition: Guesses., rules: [{says: i guess}]}]")
    patterns(tmp_path, "\ufeffId;Response\r\n1;Hm. I guess 4.\r\n", "--evidence", "--taxonomy", mine, name="in.csv")
    evidence = [{"pattern": "guess", "start": 4, "end": 14}]
    assert written(tmp_path) == [{"Id": "1", "Response": "Hm. I guess 4.", "patterns": ["guess"], "evidence": evidence}]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([ROWS[0], {"id": 2}], [], "row 2: no 'response' column"),
        ([{"response": None}], [], "row 1"),
        ([{"response": "a", "patterns": "mine"}], [], "'patterns' would be overwritten"),
        ([], [], "no rows"),
        (ROWS, ["--base-url", "http://127.0.0.1/v1"], "--base-url is a setting of the judge"),
        (ROWS, ["--taxonomy", "absent.yaml"], "cannot read the taxonomy absent.yaml"),
    ],
)
def test_bad_input_is_named_and_leaves_the_output_alone(tmp_path, rows, options, message):
    earlier = jsonl([{"response": "earlier", "patterns": []}])
    (tmp_path / "out.jsonl").write_text(earlier)
    result = patterns(tmp_path, jsonl(rows), *options)
    assert (result.exit_code, (tmp_path / "out.jsonl").read_text()) == (2, earlier)
    assert message in result.stderr


def test_the_input_is_not_overwritten(tmp_path):
    assert patterns(tmp_path, jsonl(ROWS), out="in.jsonl").exit_code == 2
    assert (tmp_path / "in.jsonl").read_text() == jsonl(ROWS)


def test_rows_are_read_only_as_they_are_needed(tmp_path, monkeypatch):
    read, backlog = [], []

    def read_rows(path):
        for number in range(50):
            read.append(number)
            yield files.Row({"response": "a"}, "")

    monkeypatch.setattr(files, "read_rows", read_rows)
    monkeypatch.setattr(files, "write_jsonl", lambda _, rows: backlog.extend(len(read) for _ in rows))
    label_file(tmp_path / "in.jsonl", tmp_path / "out.jsonl", open_classifier())
    assert backlog == list(range(1, 51))
