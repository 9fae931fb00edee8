"""Turns other tools' samples into a run, so that they can be graded and compared like ours."""

from eval_harness.importing.importer import import_samples

__all__ = ["import_samples"]
