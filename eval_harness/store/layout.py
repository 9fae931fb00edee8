"""The files of a run folder."""

MANIFEST = "manifest.json"
PROBLEMS = "problems.jsonl"
SAMPLES = "samples.jsonl"
DERIVED = "derived"
LOCK = ".lock"
