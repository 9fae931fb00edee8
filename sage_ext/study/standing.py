"""Where each variant stands on the plane of pass@1 against pass@k, measured from the controls' envelope."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats
from tabulate import tabulate

from eval_harness.report import compare
from eval_harness.store import Run
from sage_ext.run_folder import RunFolder
from sage_ext.study.jobs import Job


@dataclass(frozen=True)
class Standing:
    k: int
    points: pd.DataFrame  # a row for each variant and seed, in percent
    curves: pd.DataFrame  # a row for each variant, seed and step of training
    routes: Sequence[str]

    @classmethod
    def of(cls, jobs: list[Job], k: int, routes: Sequence[str]) -> Self:
        points = pd.DataFrame([_point(job, k, routes) for job in jobs])
        # Each seed has its own envelope, so the controls' luck is in the interval too.
        for seed, runs in points[points["trained"] & ~points["control"]].groupby("seed"):
            controls = points[points["control"] & ((points["seed"] == seed) | ~points["trained"])]
            x, y = envelope(controls["pass@1"], controls["pass@k"])
            points.loc[runs.index, "distance"] = runs["pass@k"] - np.interp(runs["pass@1"], x, y)
            points.loc[runs.index, "beyond"] = runs["pass@1"] > x[-1]
        steps = [
            {"variant": job.variant.name, "seed": job.seed, **row}
            for job in jobs
            for row in RunFolder(job.model_dir).metrics()
        ]
        return cls(k, points, pd.DataFrame(steps), routes)

    def table(self) -> list[dict[str, str]]:
        rows = []
        for name, runs in self.points.groupby("variant", sort=False):
            control = runs["control"].iloc[0]
            rows.append(
                {
                    "variant": str(name),
                    "pass@1": _with_interval(runs["pass@1"]),
                    f"pass@{self.k}": _with_interval(runs["pass@k"]),
                    "above the envelope": "control"
                    if control
                    else _with_interval(runs["distance"], "+") + " *" * bool(runs["beyond"].any()),
                    **{f"{route} route": f"{runs[f'route {route}'].mean():.1f}" for route in self.routes},
                }
            )
        return rows

    def note(self) -> str:
        return (
            f"Percent, with 95% t intervals over training seeds. The envelope is the best pass@{self.k} that the "
            "controls reach at the same pass@1. * marks a pass@1 above every control's, where the envelope is "
            "held at its last value."
        )

    def text(self) -> str:
        return f"{tabulate(self.table(), headers='keys', disable_numparse=True)}\n{self.note()}"


def envelope(pass_at_1: Sequence[float], pass_at_k: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the concave frontier of these points, from the best pass@k to the best pass@1."""
    corners: list[tuple[float, float]] = []
    for x, y in sorted(zip(pass_at_1, pass_at_k, strict=True), reverse=True):
        if corners and y <= corners[-1][1]:
            continue
        while len(corners) > 1 and corners[-1][1] <= np.interp(
            corners[-1][0], [x, corners[-2][0]], [y, corners[-2][1]]
        ):
            corners.pop()
        corners.append((x, y))
    xs, ys = np.array(corners[::-1]).T
    return xs, ys


def _point(job: Job, k: int, routes: Sequence[str]) -> dict[str, Any]:
    report = compare([job.samples_dir], ks=[1, k], patterns=False)
    table = report.table()
    curve = table[(table["benchmark"] == report.results.overall) & (table["metric"] == "pass@k")].set_index("k")[
        "value"
    ]
    variant = job.variant
    point = {"variant": variant.name, "method": variant.method, "seed": job.seed}
    point |= {
        "control": variant.control,
        "trained": variant.is_trained,
        "pass@1": 100 * curve[1],
        "pass@k": 100 * curve[k],
    }
    if routes:
        openings = Counter("".join(sample.response.split()[:1]) for sample in Run.open(job.samples_dir).samples())
        point |= {f"route {route}": 100 * openings[route] / openings.total() for route in routes}
    return point


def _with_interval(values: pd.Series, sign: str = "") -> str:
    mean = values.mean()
    if len(values) < 2:
        return f"{mean:{sign}.1f}"
    margin = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return f"{mean:{sign}.1f} [{mean - margin:{sign}.1f}, {mean + margin:{sign}.1f}]"
