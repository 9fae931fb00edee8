"""Users' files of rows: JSON Lines, JSON, CSV, TSV and Parquet, gzipped or not."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from eval_harness.drafts import replacing
from eval_harness.errors import UserError

# The usual column names, the least ambiguous first: beside `gold`, an `answer` is the model's.
RESPONSE = (
    *("response", "model_response", "completion", "generation", "model_output", "generated_text", "output"),
    *("responses", "completions", "generations", "outputs", "prediction", "code"),
)
GOLD = (
    *("gold", "gold_answer", "ground_truth", "gt", "gt_answer", "correct_answer", "expected_answer"),
    *("reference_answer", "target", "answer", "final_answer", "answerKey", "label", "reference"),
)
PROBLEM = ("problem", "question", "quiz", "query", "prompt", "input")
PROBLEM_ID = ("problem_id", "question_id", "unique_id", "doc_id", "qid", "id", "uid", "idx")

MAX_ROW_CHARACTERS = 2**28  # Room for a row that lists 1,024 samples of 32k tokens twice, as lm-eval's logs do.


@dataclass(frozen=True, slots=True)
class Row:
    data: dict[str, Any]
    where: str
    delimiter: str | None = None  # Set where the row is a line of a CSV or TSV file.

    def column(self, *names: str) -> str | None:
        """The row's own spelling of the first of `names` that it has, ignoring case, spaces, `_` and `-`."""
        return _match(tuple(self.data), names)

    def find(self, *names: str) -> Any:
        """The value in the first of `names` that the row has, else None."""
        column = self.column(*names)
        return None if column is None else self.data[column]

    def text(self, *names: str) -> str:
        """A required value as the file spells it. It may be empty, as a response can be."""
        column = self.column(*names)
        if column is None:
            found = ", ".join(repr(name[:40]) for name in list(self.data)[:20])
            raise UserError(f"{self.where}: no {names[0]!r} column among {found}. Name one: {', '.join(names)}.")
        return as_text(self.data[column], f"{self.where}: {column!r}")

    def filled(self, *names: str) -> str:
        """A required value that may not be blank, without the space around it."""
        if text := self.text(*names).strip():
            return text
        raise UserError(f"{self.where}: {self.column(*names)!r} is empty. Fill it in or remove the row.")


def as_text(value: Any, what: str) -> str:
    """One cell as text, with every digit kept. `what` names the cell in the error."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        raise UserError(f"{what} has no value. Fill it in or remove the row.")
    if isinstance(value, int):
        return str(value)
    if isinstance(value, _Number):
        return value.literal
    if isinstance(value, float | Decimal):
        return format(Decimal(str(value)), "f")
    raise UserError(f"{what} holds a {type(value).__name__}. Give one text or number.")


def read_rows(path: str | Path) -> Iterator[Row]:
    """Stream the rows of a file, skipping blank ones. Rows are numbered as an editor or a spreadsheet shows them."""
    path = Path(path)
    reader = _READERS.get(file_format(path))
    if reader is None:
        raise UserError(f"{path}: unknown file type. Give a file ending in {', '.join(_READERS)}, gzipped or not.")
    row = None
    try:
        for row in reader(path):
            if not isinstance(row.data, dict):
                raise UserError(f'{row.where}: not an object. Write each row as {{"column": value, ...}}.')
            yield row
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: the text is not UTF-8 ({error.reason}). Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: cannot read it ({_reason(error)}). Check the path and the file.") from error
    if row is None:
        raise UserError(f"{path}: the file has no rows. Check that it was saved in full.")


def file_format(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `a.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_output(out: Path, source: Path, column: str) -> None:
    """Refuse an `out` that is `source`, or that holds anything but earlier output, which is known by its `column`."""
    if file_format(out) in (".csv", ".tsv", ".parquet"):
        raise UserError(f"{out} would hold JSON Lines. Give --out a name that ends in .jsonl.")
    if not out.is_file() or not out.stat().st_size:
        return
    if source.exists() and out.samefile(source):
        raise UserError(f"{out} is the input file. Give --out another name.")
    with suppress(OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, RecursionError):
        _decode(next(_lines(out), ""))[column]
        return
    raise UserError(f"{out} exists and is not earlier output of this command. Remove it, or give --out another name.")


def write_jsonl(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Stream `rows` into `path`, which changes only once all of them are written."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a plain file. Give the name of a file to write.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A lone surrogate, from text cut inside a character, is written as its JSON escape.
        with replacing(path) as draft, _opener(path)(draft, "wt", encoding="utf-8", errors="backslashreplace") as file:
            for row in rows:
                file.write(json.dumps(row, ensure_ascii=False, default=str) + "\n")
    except OSError as error:
        raise UserError(f"{path}: cannot write it ({_reason(error)}). Check the folder and its free space.") from error


class _Number(float):
    """A JSON decimal that remembers its spelling, which a float may round."""

    def __init__(self, literal: str) -> None:
        self.literal = literal


_decode = json.JSONDecoder(parse_float=_Number).decode


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


@lru_cache(maxsize=1024)
def _match(columns: tuple[str, ...], names: tuple[str, ...]) -> str | None:
    spellings = {_plain(column): column for column in reversed(columns)}
    matches = (name if name in columns else spellings.get(_plain(name)) for name in names)
    return next((match for match in matches if match is not None), None)


def _opener(path: Path) -> Callable[..., IO[Any]]:
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    return opener


def _lines(path: Path) -> Iterator[str]:
    with _opener(path)(path, "rt", encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_ROW_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise UserError(
                    f"{path}, row {number}: over {MAX_ROW_CHARACTERS:,} characters. Write one sample a line."
                )
            yield line


def _numbered(path: Path, records: Iterable[Any], first: int = 1) -> Iterator[Row]:
    return (Row(record, f"{path}, row {number}") for number, record in enumerate(records, first))


def _read_json(path: Path) -> Iterator[Row]:
    """One list, or one object a line: both go by either suffix."""
    lines = _lines(path)
    started = False
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        is_list = not started and line.lstrip().startswith("[")
        started = True
        try:
            value = _decode("".join(chain([line], lines)) if is_list else line)
        except (ValueError, RecursionError) as error:
            number += getattr(error, "lineno", 1) - 1 if is_list else 0
            raise UserError(
                f"{path}, line {number}: not valid JSON ({getattr(error, 'msg', error)}). "
                "Write one whole object a line, or one list of objects."
            ) from error
        yield from _numbered(path, value) if is_list else _numbered(path, [value], number)


def _read_table(path: Path) -> Iterator[Row]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    first_line = next((line for line in _lines(path) if not line.isspace()), "")
    delimiter = max(",;\t|", key=first_line.count)
    header: list[str] = []
    number = 0
    try:
        for number, cells in enumerate(csv.reader(_lines(path), delimiter=delimiter, strict=True), 1):
            if not any(map(str.strip, cells)):
                continue
            if not header:
                header = cells
                names = [_plain(name) for name in header if name.strip()]
                if twice := [name for name in names if names.count(name) > 1]:
                    raise UserError(f"{path}, row {number}: two columns are named {twice[0]!r}. Rename one.")
            elif len(cells) != len(header):
                raise UserError(
                    f"{path}, row {number}: {len(cells)} cells under a header of {len(header)}. "
                    f"Start the file with the column names, and quote cells that hold {delimiter!r}."
                )
            else:
                yield Row(dict(zip(header, cells, strict=True)), f"{path}, row {number}", delimiter)
    except csv.Error as error:
        raise UserError(f"{path}, row {number + 1}: not valid CSV ({error}). Check its quotes.") from error


def _read_parquet(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowInvalid, parquet

    with _opener(path)(path, "rb") as file:
        try:
            batches = parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(batch_size=64)
            yield from _numbered(path, chain.from_iterable(map(_records, batches)))
        except ArrowInvalid as error:
            raise UserError(f"{path}: not valid Parquet ({error}). Check that it was saved in full.") from error


def _records(batch: Any) -> list[dict[str, Any]]:
    for position, field in enumerate(batch.schema):
        if field.type == "float32":  # Widened directly, 0.1 would read as 0.10000000149011612.
            batch = batch.set_column(position, field.name, batch[position].cast("string").cast("float64"))
    return batch.to_pylist()


_READERS: dict[str, Callable[[Path], Iterator[Row]]] = {
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".json": _read_json,
    ".csv": _read_table,
    ".tsv": _read_table,
    ".parquet": _read_parquet,
}
