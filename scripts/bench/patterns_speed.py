"""Megabytes a second on one core: the offline classifier, beside the keyword lists and its own rules under `re`."""

import argparse
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from patterns_data import generations
from patterns_keywords import keyword_patterns

from eval_harness.patterns import load_taxonomy, open_classifier
from eval_harness.patterns.sentences import sentence_spans


def measure(name: str, classify: Callable[[str], object], texts: list[str]) -> None:
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    wall, cpu = time.perf_counter(), time.process_time()
    for text in texts:
        classify(text)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name:<44}{megabytes:6.1f} MB {megabytes / cpu:6.2f} MB/s of CPU {megabytes / wall:6.2f} MB/s of wall time")


def with_python_re() -> Callable[[str], object]:
    """Only the search for each rule's cue, sentence by sentence."""
    taxonomy = load_taxonomy()
    cues = [re.compile(taxonomy.expand(rule.says), re.I) for pattern in taxonomy.patterns for rule in pattern.rules]
    return lambda text: [cue.search(text[start:end]) for start, end in sentence_spans(text) for cue in cues]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    texts = [text.text for text in generations(parser.parse_args().data)]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    classify = open_classifier().classify
    measure("classifier, from a cold start", classify, texts)
    measure("classifier, again", classify, texts)
    joined = "\n".join(texts[::4])
    traces = [joined[start : start + 100_000] for start in range(0, len(joined), 100_000)]
    measure("classifier, texts of 100,000 characters", classify, traces)
    measure("classifier, one cue repeated", classify, ["Wait, let me check again. " * 4000] * 20)
    measure("keyword lists, without spans", keyword_patterns, texts[::4])
    measure("the same cues under Python's re", with_python_re(), texts[::100])


if __name__ == "__main__":
    main()
