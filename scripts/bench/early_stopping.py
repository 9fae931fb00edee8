"""Samples and tokens that --stop-after-correct saves, by running the real schedule against a simulated backend.

The backend keeps a fixed number of samples in flight, all advancing a token at a time. Lengths are log-normal, and
wrong samples are twice as long as correct ones. Every sample started is counted, overshoot included.
"""

import heapq

import click
import numpy as np
import pandas as pd

from eval_harness.runner.schedule import Schedule
from eval_harness.stats.pass_at_k import stopped_pass_at_k, stopping_draw

MODELS = {"weaker": (0.3, 1.05), "mixed": (0.5, 0.5), "stronger": (1.5, 0.3)}  # Beta(a, b) success rates


def simulate(correct: np.ndarray, lengths: np.ndarray, stop_after: int | None, room: int) -> tuple[np.ndarray, float]:
    """Which samples were drawn, and when the last one finished."""
    problems, n = correct.shape
    schedule = Schedule([("simulated", str(problem)) for problem in range(problems)], n, stop_after)
    drawn = np.zeros_like(correct)
    in_flight: list = []
    now = 0.0
    while True:
        while len(in_flight) < room and (draw := schedule.start()):
            heapq.heappush(in_flight, (now + lengths[int(draw.problem_id), draw.number], draw))
        if not in_flight:
            return drawn, now
        now, draw = heapq.heappop(in_flight)
        drawn[int(draw.problem_id), draw.number] = True
        schedule.finish(draw, correct[int(draw.problem_id), draw.number])


def measure(model: str, problems: int, n: int, stops: tuple[int, ...], room: int, seed: int) -> list[dict]:
    rng = np.random.default_rng(seed)
    correct = rng.random((problems, n)) < rng.beta(*MODELS[model], size=(problems, 1))
    lengths = rng.lognormal(8, 0.6, correct.shape) * np.where(correct, 1, 2)
    _, full_time = simulate(correct, lengths, None, room)
    rows = []
    for stop_after in stops:
        drawn, time = simulate(correct, lengths, stop_after, room)
        seen = [row[mask] for row, mask in zip(correct, drawn, strict=True)]
        pass_1, pass_n = (np.mean([stopped_pass_at_k(row, k, stop_after) for row in seen]) for k in (1, n))
        rows.append(
            {
                "model": model,
                "R": stop_after,
                "pass@1": correct.mean(),
                "fewer samples": correct.size / drawn.sum(),
                "fewer tokens": lengths.sum() / lengths[drawn].sum(),
                "less time": full_time / time,
                "overshoot": 1 - sum(stopping_draw(row, stop_after) or n for row in seen) / drawn.sum(),
                "pass@1 error": abs(pass_1 - correct.mean()),
                "pass@n error": abs(pass_n - correct.any(axis=1).mean()),
            }
        )
    return rows


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--problems", default=500)
@click.option("-n", default=256)
@click.option("--stop-after-correct", "stops", multiple=True, default=(4, 8))
@click.option("--in-flight", default=256)
@click.option("--seeds", default=10)
def main(problems: int, n: int, stops: tuple[int, ...], in_flight: int, seeds: int) -> None:
    rows = [
        row for model in MODELS for seed in range(seeds) for row in measure(model, problems, n, stops, in_flight, seed)
    ]
    groups = pd.DataFrame(rows).groupby(["model", "R"], sort=False)
    table = groups.mean().assign(**{"fewer samples, worst seed": groups["fewer samples"].min()})
    click.echo(table.round(4).to_string())


if __name__ == "__main__":
    main()
