"""Estimators and intervals, as pure functions of per-problem arrays."""
