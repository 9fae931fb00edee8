"""A run on disk: a manifest, its problems, append-only samples, and what is derived from them."""

from eval_harness.store.manifest import FORMAT_VERSION, Manifest, Shard
from eval_harness.store.run import Run
from eval_harness.store.samples import Sample
from eval_harness.store.writer import RunWriter, new_run

__all__ = ["FORMAT_VERSION", "Manifest", "Run", "RunWriter", "Sample", "Shard", "new_run"]
