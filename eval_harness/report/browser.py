"""Which samples the page shows. It has room for few of them, so the problems that matter most come first."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from eval_harness.patterns import Hit
from eval_harness.report.draws import Draws, Key
from eval_harness.report.lineup import Lineup
from eval_harness.report.markup import to_html
from eval_harness.report.patterns import read_evidence
from eval_harness.store import Run

MOST_PROBLEMS = 300
SAMPLE_CHARACTERS = 6_000
PAGE_CHARACTERS = 600_000  # rendering formulas takes most of a page's time and size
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

    @property
    def patterns(self) -> list[str]:
        return list(dict.fromkeys(hit.pattern for hit in self.hits))


@dataclass
class Card:
    """One problem, with a few samples of each row of the report."""

    key: Key
    preview: str
    statement: str
    gold: str
    tags: list[str]
    counts: dict[str, tuple[int, int]]  # a row's name -> (correct, samples)
    excerpts: dict[str, list[Excerpt]] = field(default_factory=dict)


def cards(lineup: Lineup, problems: pd.DataFrame) -> list[Card]:
    """`problems` is the table of `problem_table`."""
    chosen, room = [], PAGE_CHARACTERS
    by_problem = problems.groupby(["benchmark", "problem_id"])
    for key in _most_telling(problems, lineup.names[0])[:MOST_PROBLEMS]:
        if room <= 0:
            break
        rows, methods = by_problem.get_group(key), lineup.benchmarks[key[0]]
        problem = lineup.draws(key[0])[0].problems[key]
        tags = [change for change in ("lost", "gained") if change in set(rows["change"])] + ["rare"] * any(rows["rare"])
        counts = dict(zip(rows["run"], zip(rows["correct"], rows["samples"], strict=True), strict=True))
        statement = to_html(problem.problem, most=SAMPLE_CHARACTERS)
        card = Card(key, problem.problem[:160], statement, problem.gold, tags, counts)
        card.excerpts = {name: _pick(seeds, key) for name, seeds in methods.items()}
        lengths = [len(problem.problem), *(e.characters for picks in card.excerpts.values() for e in picks)]
        room -= sum(min(length, SAMPLE_CHARACTERS) + _FRAME_CHARACTERS for length in lengths)
        chosen.append(card)
    _read_texts(chosen)
    return chosen


def _most_telling(problems: pd.DataFrame, baseline: str) -> list[Key]:
    """In turn: a lost problem, a gained one, a rarely solved one, and one of the rest; each by how far it moved."""
    problems = problems.assign(rate=problems["correct"] / problems["samples"]).set_index(["benchmark", "problem_id"])
    rates = problems.pivot(columns="run", values="rate")
    order = rates.sub(rates[baseline], axis=0).abs().max(axis=1).sort_values(ascending=False, kind="stable").index
    kinds = [problems["change"] == "lost", problems["change"] == "gained", problems["rare"]]
    queues = [order[order.isin(problems.index[kind])] for kind in kinds]
    return list(dict.fromkeys(key for turn in zip_longest(*queues, order) for key in turn if key))


def _pick(seeds: list[Draws], key: Key) -> list[Excerpt]:
    """The first correct sample and the first other one; both correct samples of a problem that has just two."""
    right: list[tuple[Draws, int]] = []
    other: list[tuple[Draws, int]] = []
    for draws in seeds:
        positions = draws.positions[key]
        correct = draws.samples["correct"].to_numpy()[positions]
        right += [(draws, position) for position in positions[correct][:3]]
        other += [(draws, position) for position in positions[~correct][:1]]
    picks = right[: 2 if len(right) == 2 else 1] + other[:1]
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
