"""Label a file of responses, row by row."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path
from typing import Any

from tqdm import tqdm

from eval_harness import files
from eval_harness.errors import UserError
from eval_harness.patterns.classifier import Classifier


@dataclass
class Tally:
    rows: int = 0
    patterns: Counter[str] = field(default_factory=Counter)  # rows that show each


def label_file(file: Path | str, out: Path | str, classifier: Classifier, *, evidence: bool = False) -> Tally:
    """Write the rows of `file` to `out` in order, each with its `patterns`, and its `evidence` if that is asked for."""
    files.check_output(Path(out), Path(file), "patterns")
    tally = Tally()

    def labelled() -> Iterator[dict[str, Any]]:
        rows, ahead = tee(files.read_rows(file))
        found = classifier.classify_many(row.text(*files.RESPONSE) for row in ahead)
        for row, hits in tqdm(zip(rows, found, strict=True), unit=" rows", disable=None, leave=False):
            added: dict[str, Any] = {"patterns": classifier.names(hits)}
            if evidence:
                added["evidence"] = [hit._asdict() for hit in hits]
            if taken := added.keys() & row.data.keys():
                raise UserError(f"{row.where}: the column {min(taken)!r} would be overwritten. Rename or remove it.")
            tally.rows += 1
            tally.patterns.update(added["patterns"])
            yield row.data | added

    files.write_jsonl(out, labelled())
    return tally
