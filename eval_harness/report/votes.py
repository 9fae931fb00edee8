"""Classes of equivalent answers, for majority votes and answer diversity."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from eval_harness.grading import answer_key, equivalent
from eval_harness.grading.comparison import without_algebra
from eval_harness.stats.majority import NO_VOTE

RIVALS = 4  # how many of a problem's commonest wrong answers are compared in pairs; all pairs would take minutes


def answer_classes(samples: pd.DataFrame, n: int, built_in_grader: bool) -> NDArray[np.int64]:
    """Number the classes, as (problems, n). `samples` holds n samples of each problem in turn.

    The built-in grader's correct answers all equal the gold, so they are one class. A user's verifier may accept
    several different answers, which no voter would know to pool, so there only the spelling counts.
    """
    answers, spellings = pd.factorize(samples["answer"].where(samples["verdict"] != "truncated"))
    classes, _ = pd.factorize(np.array([answer_key(spelling) for spelling in spellings], dtype=object))
    votes = np.append(classes, NO_VOTE)[answers].reshape(-1, n)
    if not built_in_grader:
        return votes
    correct = samples["correct"].to_numpy().reshape(-1, n)
    texts = np.array(spellings, dtype=object)
    for problem, spelt, right in zip(votes, answers.reshape(-1, n), correct, strict=True):
        problem[right] = len(classes)
        wrong = ~right & (problem != NO_VOTE)
        labels, first, counts = np.unique(problem[wrong], return_index=True, return_counts=True)
        rivals = np.argsort(-counts, kind="stable")[:RIVALS]
        # Algebra is slow, so it is kept for where pooling wrong answers could take the vote from the correct one.
        decisive = counts.max(initial=0) <= right.sum() <= counts[rivals].sum()
        same = equivalent if decisive else without_algebra
        examples = texts[spelt[wrong][first]]
        for one, other in combinations(rivals, 2):
            if same(examples[one], examples[other]):
                problem[problem == labels[other]] = labels[one]
                labels[other] = labels[one]
    return votes
