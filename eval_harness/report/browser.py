"""Which samples the page shows. It has room for few of them, so the problems that matter most come first."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from eval_harness.patterns import Hit
from eval_harness.report.draws import PROBLEM, Draws, Key
from eval_harness.report.lineup import Lineup
from eval_harness.report.markup import to_html
from eval_harness.report.patterns import positions_with, read_evidence
from eval_harness.store import Run

MOST_PROBLEMS = 300
EXAMPLES_A_PATTERN = 3
SAMPLE_CHARACTERS = 6_000
PAGE_CHARACTERS = 500_000  # rendering formulas takes most of a page's time and size
_FRAME_CHARACTERS = 100  # what a sample costs even if it is empty


@dataclass
class Excerpt:
    run: Run
    index: int
    verdict: str
    answer: str | None
    characters: int
    hits: list[Hit]
    html: str = ""


@dataclass
class Card:
    """One problem, with a few samples of each row of the report."""

    key: Key
    preview: str
    statement: str
    gold: str
    tags: list[str]
    counts: dict[str, tuple[int, int]]  # a row's name -> (correct, samples)
    excerpts: dict[str, list[Excerpt]]


class _Pick(NamedTuple):
    draws: Draws
    position: int  # in `draws.samples`


def cards(lineup: Lineup, problems: pd.DataFrame, patterns: list[str]) -> list[Card]:
    """`problems` is the table of `problem_table`."""
    chosen, room = [], PAGE_CHARACTERS
    by_problem = problems.groupby(PROBLEM)
    examples = _examples(lineup, patterns)
    for key in _most_telling(problems, lineup.names[0], [key for key, _ in examples])[:MOST_PROBLEMS]:
        if room <= 0:
            break
        rows, methods = by_problem.get_group(key), lineup.benchmarks[key[0]]
        problem = lineup.draws(key[0])[0].problems[key]
        tags = [change for change in ("lost", "gained") if change in set(rows["change"])] + ["rare"] * any(rows["rare"])
        counts = dict(zip(rows["run"], zip(rows["correct"], rows["samples"], strict=True), strict=True))
        excerpts = {name: _excerpts(seeds, key, examples.get((key, name), [])) for name, seeds in methods.items()}
        statement = to_html(problem.problem, most=SAMPLE_CHARACTERS)
        chosen.append(Card(key, problem.problem[:160], statement, problem.gold, tags, counts, excerpts))
        lengths = [len(problem.problem), *(excerpt.characters for excerpt in chain(*excerpts.values()))]
        room -= sum(min(length, SAMPLE_CHARACTERS) + _FRAME_CHARACTERS for length in lengths)
    _read_texts(chosen)
    return chosen


def _examples(lineup: Lineup, patterns: list[str]) -> dict[tuple[Key, str], list[_Pick]]:
    """By problem and row: samples that show a pattern. Rare patterns, which need checking most, come first."""
    queues = []
    for name, pattern in product(lineup.names, patterns):
        found = [
            _Pick(draws, position)
            for methods in lineup.benchmarks.values()
            for draws in methods[name]
            for position in positions_with(draws, pattern)
        ]
        queues.append((name, found))
    examples = defaultdict(list)
    for turn in range(EXAMPLES_A_PATTERN):
        for name, found in sorted(queues, key=lambda queue: len(queue[1])):
            if found:
                draws, position = pick = found[turn * len(found) // EXAMPLES_A_PATTERN]
                examples[tuple(draws.samples.iloc[position][PROBLEM]), name].append(pick)
    return examples


def _most_telling(problems: pd.DataFrame, baseline: str, with_examples: list[Key]) -> list[Key]:
    """Take turns between lost, gained and rarely solved problems, examples, and any; most changed first."""
    problems = problems.assign(rate=problems["correct"] / problems["samples"]).set_index(PROBLEM)
    rates = problems.pivot(columns="run", values="rate")
    order = rates.sub(rates[baseline], axis=0).abs().max(axis=1).sort_values(ascending=False, kind="stable").index
    kinds = [problems["change"] == "lost", problems["change"] == "gained", problems["rare"]]
    queues = [order[order.isin(problems.index[kind])] for kind in kinds]
    return list(dict.fromkeys(key for turn in zip_longest(*queues, with_examples, order) for key in turn if key))


def _excerpts(seeds: list[Draws], key: Key, examples: list[_Pick]) -> list[Excerpt]:
    """The first correct sample (both, if there are just two), the first other one, and the examples."""
    right, other = [], []
    for draws in seeds:
        positions = draws.positions[key]
        correct = draws.samples["correct"].to_numpy()[positions]
        right += [_Pick(draws, position) for position in positions[correct][:3]]
        other += [_Pick(draws, position) for position in positions[~correct][:1]]
    picks = dict.fromkeys(right[: 2 if len(right) == 2 else 1] + other[:1] + examples)
    return [_excerpt(draws.run, draws.samples.iloc[position].dropna().to_dict()) for draws, position in picks]


def _excerpt(run: Run, row: dict[str, Any]) -> Excerpt:
    hits = read_evidence(row.get("evidence", "[]"))
    return Excerpt(run, row["index"], row["verdict"], row.get("answer"), row["characters"], hits)


def _read_texts(chosen: list[Card]) -> None:
    """One pass over each run's samples."""
    wanted: dict[Path, dict[tuple[str, str, int], list[Excerpt]]] = defaultdict(lambda: defaultdict(list))
    for card in chosen:
        for excerpt in chain(*card.excerpts.values()):
            wanted[excerpt.run.path][*card.key, excerpt.index].append(excerpt)
    for path, excerpts in wanted.items():
        for sample in Run.open(path).samples():
            for excerpt in excerpts.get((sample.benchmark, sample.problem_id, sample.index), ()):
                excerpt.html = to_html(sample.response, excerpt.hits, SAMPLE_CHARACTERS)
