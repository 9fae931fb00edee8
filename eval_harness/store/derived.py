"""Tables computed from samples, cached under the hash of what they were computed from.

A cached part is named after its chunk of samples, so nothing needs invalidating: new or edited samples simply have
no part yet. The cache is never needed, so one that cannot be read or written is passed over.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from eval_harness.drafts import replacing
from eval_harness.store.samples import Sample, read_chunks

KEY = ["benchmark", "problem_id", "index"]
_EMPTY = pa.schema(zip(KEY, [pa.string(), pa.string(), pa.int64()], strict=True)).empty_table()


def derive(samples: Path, cache: Path, compute: Callable[[Sample], dict[str, Any]], label: str) -> pa.Table:
    """One row a sample, in the file's order: its key and the columns that `compute` gives."""
    tables, used = [_EMPTY], set()
    size = samples.stat().st_size
    with tqdm(desc=label, total=size, unit="B", unit_scale=True, delay=2, leave=False, disable=None) as bar:
        for chunk in read_chunks(samples):
            content = b"".join(chunk.lines)
            part = cache / f"{hashlib.sha256(content).hexdigest()[:32]}.parquet"
            if (table := _load(part)) is None:
                table = pa.Table.from_pylist([_key(sample) | compute(sample) for sample in chunk.samples()])
                _save(table, part)
            tables.append(table)
            used.add(part)
            bar.update(len(content))
    with suppress(OSError):
        for stale in set(cache.glob("*.parquet")) - used:
            stale.unlink()
    return pa.concat_tables(tables, promote_options="permissive")


def _key(sample: Sample) -> dict[str, Any]:
    return {name: getattr(sample, name) for name in KEY}


def _load(part: Path) -> pa.Table | None:
    with suppress(OSError, pa.ArrowInvalid), pq.ParquetFile(part) as file:
        return file.read(use_threads=False)
    return None


def _save(table: pa.Table, part: Path) -> None:
    with suppress(OSError):
        part.parent.mkdir(parents=True, exist_ok=True)
        with replacing(part) as draft, draft.open("wb") as file:
            pq.write_table(table, file)
