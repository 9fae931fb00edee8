"""What the comparison found, in a sentence a run."""

import math

from eval_harness.report.results import Number, Results


def findings(results: Results) -> list[tuple[str, str]]:
    """(subject, sentence) for each run after the baseline, or for the baseline if it is alone."""
    ks = sorted({1, results.headline_k})
    if not results.challengers:
        curve = results.curve(results.baseline, results.overall, "pass@k")
        return [(results.baseline, "; ".join(f"pass@{k} is {_points(curve[k], '%')}" for k in ks) + ".")]
    return [
        (
            f"{run} against {results.baseline}",
            "; ".join(_change(results, run, k) for k in ks) + "." + _crossing(results, run),
        )
        for run in results.challengers
    ]


def _change(results: Results, run: str, k: int) -> str:
    change = results.curve(run, results.overall, "delta_pass@k")[k]
    if not (change.detectable or results.beyond_noise(run, results.overall, "delta_pass@k", k)):
        return f"no detectable change at k = {k} ({_points(change, ' points', sign='+')})"
    size = change if change.value > 0 else Number(-change.value, -change.high, -change.low)
    clause = f"pass@{k} {'rose' if change.value > 0 else 'fell'} {_points(size, ' points')}"
    if not change.detectable:
        clause += " on these problems, too few to speak for others"
    over_seeds = results.get(run, results.overall, "seed_delta_pass@k", k)
    return f"{clause} (not established across training seeds)" if over_seeds and not over_seeds.detectable else clause


def _crossing(results: Results, run: str) -> str:
    crossing = results.get(run, results.overall, "crossing_k")
    if not crossing or math.isnan(crossing.low + crossing.high):
        return ""
    return " The curves cross at k = {:.0f} [{:.0f}, {:.0f}].".format(*crossing)


def _points(number: Number, unit: str, sign: str = "") -> str:
    value, low, high = (100 * part for part in number)
    return f"{value:{sign}z.1f}{unit} [{low:.1f}, {high:.1f}]"
