"""Score the offline classifier, or a judge, beside keyword lists on the held-out traces and texts."""

import argparse
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from patterns_data import digest, generations, labelled_traces, rows, training_solutions, worked_solutions
from patterns_keywords import TUNED, USUAL, keyword_patterns
from scipy.stats import binomtest

from eval_harness.patterns import Classifier, load_taxonomy, open_classifier
from eval_harness.sampling.settings import BackendSettings

LABELS = Path(__file__).with_name("patterns_labels.jsonl")
EPISODES = {"verification": "Verify", "backtracking": "Explore"}
PASSAGE = 8
# The sets that played no part in writing a pattern's rules. The second set is development data throughout.
HELD_OUT = {
    "constraint_setup": ["third"],
    "structural_reasoning": ["third"],
    "proof_by_contradiction": ["third", "first"],
    "case_analysis": ["third"],
    "induction": ["third", "first"],
    "enumeration": ["third"],
    "working_backwards": ["third"],
    "verification": ["first"],
    "backtracking": ["third"],
    "subgoal_setting": ["first"],
}


def confusion(truth: Any, found: Any) -> np.ndarray:
    """True positives, false positives, false negatives and true negatives."""
    truth, found = np.asarray(truth), np.asarray(found)
    return np.array([truth & found, ~truth & found, truth & ~found, ~truth & ~found]).sum(axis=1)


def matthews(counts: np.ndarray) -> np.ndarray:
    tp, fp, fn, tn = counts.T.astype(float)
    return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def share(part: int, whole: int) -> str:
    if not whole:
        return "-"
    low, high = binomtest(part, whole).proportion_ci(method="wilson")
    return f"{part / whole:.2f} [{low:.2f}, {high:.2f}] ({part}/{whole})"


def passages(trace: list[dict[str, Any]], classifier: Classifier) -> dict[str, list[set[str]]]:
    """The patterns of each passage of a trace, by the people's labels and by each method."""
    groups = [trace[first : first + PASSAGE] for first in range(0, len(trace), PASSAGE)]
    texts = ["".join(sentence["text"] + "\n" for sentence in group) for group in groups]
    ends = list(accumulate(map(len, texts)))
    in_context: list[set[str]] = [set() for _ in texts]
    for hit in classifier.classify("".join(texts)):
        in_context[np.searchsorted(ends, hit.start, side="right")].add(hit.pattern)
    labels = [{sentence["label"] for sentence in group} for group in groups]
    return {
        "people": [{name for name, episode in EPISODES.items() if episode in found} for found in labels],
        "classifier": in_context,
        "classifier, each passage alone": [set(classifier.names(hits)) for hits in classifier.classify_many(texts)],
        "usual keywords": [keyword_patterns(text, USUAL) for text in texts],
        "tuned keywords": [keyword_patterns(text, TUNED) for text in texts],
    }


def score_traces(data: Path, classifier: Classifier) -> pd.DataFrame:
    traces = [passages(trace, classifier) for trace in labelled_traces(data, held_out=True)]
    resamples = np.random.default_rng(0).integers(len(traces), size=(4000, len(traces)))  # of whole traces
    table = []
    for name in EPISODES:
        counts = {
            method: np.array([confusion(*([name in p for p in t[by]] for by in ("people", method))) for t in traces])
            for method in list(traces[0])[1:]
        }
        resampled = {method: matthews(by_trace[resamples].sum(axis=1)) for method, by_trace in counts.items()}
        for method, by_trace in counts.items():
            tp, fp, fn, tn = total = by_trace.sum(axis=0)
            lead = matthews(counts["classifier"].sum(axis=0)) - matthews(total)
            low, high = np.quantile(resampled["classifier"] - resampled[method], [0.025, 0.975])
            table.append(
                {
                    "pattern": name,
                    "method": method,
                    "positives": f"{tp + fn}/{tp + fp + fn + tn}",
                    "precision": tp / (tp + fp),
                    "recall": tp / (tp + fn),
                    "matthews": float(matthews(total)),
                    "classifier's lead": f"{lead:.3f} [{low:.2f}, {high:.2f}]",
                }
            )
    return pd.DataFrame(table)


def labelled_texts(data: Path, classifier: Classifier) -> pd.DataFrame:
    sources = (*generations(data), *worked_solutions(data), *training_solutions(data))
    texts = {(text.file, text.row): text.text for text in sources}
    labels = pd.DataFrame(rows(LABELS))
    labels["set"] = labels["stratum"].str.extract("^(second|third):", expand=False).fillna("first")
    labels["text"] = [texts[key] for key in zip(labels["file"], labels["row"], strict=True)]
    if (labels["text"].map(digest) != labels["hash"]).any():
        raise SystemExit(f"the texts in {data} are not those that were labelled")
    labels["classifier"] = [classifier.names(hits) for hits in classifier.classify_many(labels["text"])]
    labels["keywords"] = labels["text"].map(keyword_patterns)
    return labels


def score_texts(labels: pd.DataFrame) -> pd.DataFrame:
    table = []
    for name, part in ((name, part) for name, parts in HELD_OUT.items() for part in parts):
        held_out = labels[labels["set"] == part]
        scores = {"pattern": name, "set": part, "texts": str(len(held_out))}
        for method in ("classifier", "keywords"):
            tp, fp, fn, _ = confusion(*([name in found for found in held_out[by]] for by in ("patterns", method)))
            scores |= {f"{method} precision": share(tp, tp + fp), f"{method} recall": share(tp, tp + fn)}
        table.append(scores)
    return pd.DataFrame(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--judge", metavar="MODEL", help="score this model in place of the offline classifier")
    parser.add_argument("--base-url")
    parser.add_argument("--taxonomy", type=Path, help="score other rules for the built-in patterns")
    args = parser.parse_args()
    judge = BackendSettings(model=args.judge, base_url=args.base_url) if args.judge else None
    with open_classifier(load_taxonomy(args.taxonomy), judge) as classifier:
        labels = labelled_texts(args.data, classifier)
        blind = ~labels["stratum"].str.contains("word:")
        answers = labels["file"].str.startswith("generations/")
        tables = {
            "People's labels, held-out traces": score_traces(args.data, classifier),
            "Model-labelled, all texts": score_texts(labels),
            "Model-labelled, texts drawn blind to their words": score_texts(labels[blind]),
            "Model-labelled, models' answers": score_texts(labels[answers]),
            "Model-labelled, people's worked solutions": score_texts(labels[~answers]),
        }
    print(classifier.version)
    for title, table in tables.items():
        print(f"\n{title}\n{table.to_string(index=False, float_format='{:.3f}'.format)}")


if __name__ == "__main__":
    main()
