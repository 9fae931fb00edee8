"""The offline classifier: all of a taxonomy's expressions in one automaton, run once over each sentence."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

import re2

from eval_harness.errors import UserError
from eval_harness.patterns.classifier import Classifier, Hit, fingerprint
from eval_harness.patterns.sentences import sentence_spans
from eval_harness.patterns.taxonomy import Rule, Taxonomy, regex_options

_ENGINE_VERSION = 1  # raise it when a change here or in sentences.py can change the hits


class RuleClassifier(Classifier):
    def __init__(self, taxonomy: Taxonomy) -> None:
        if bare := [pattern.name for pattern in taxonomy.patterns if not pattern.rules]:
            raise UserError(f"the taxonomy has no rules for {', '.join(bare)}: add some, or use a judge (--judge)")
        self.taxonomy = taxonomy
        self.version = f"rules{_ENGINE_VERSION}-{fingerprint(taxonomy.model_dump())[:12]}"

        self._rules_by_cue: dict[str, list[tuple[str, Rule]]] = defaultdict(list)
        expressions: dict[str, None] = {}
        for pattern in taxonomy.patterns:
            for rule in pattern.rules:
                self._rules_by_cue[rule.says].append((pattern.name, rule))
                expressions |= dict.fromkeys(rule.expressions)
        self._expressions = list(expressions)
        self._automaton = re2.Set.SearchSet(regex_options())
        for expression in self._expressions:
            self._automaton.Add(taxonomy.expand(expression))
        self._automaton.Compile()

    def classify(self, text: str) -> list[Hit]:
        text = text.replace("\u00a0", " ").replace("\u202f", " ")  # no-break spaces, which some models write
        spans = sentence_spans(text)
        matching: dict[str, list[int]] = defaultdict(list)  # expression -> its sentences, in order
        for sentence, (start, end) in enumerate(spans):
            for number in self._automaton.Match(text[start:end].encode(errors="replace")) or ():
                matching[self._expressions[number]].append(sentence)

        found = {
            (sentence, name)
            for expression in matching
            for name, rule in self._rules_by_cue.get(expression, ())
            for sentence in _evidence(rule, matching)
        }
        return [Hit(name, *spans[sentence]) for sentence, name in sorted(found)]


def _evidence(rule: Rule, matching: dict[str, list[int]]) -> Iterator[int]:
    def occurs(expression: str, first: int, last: int) -> bool:
        return _count(matching.get(expression, []), first, last) > 0

    cues = [
        sentence
        for sentence in matching[rule.says]
        if (not rule.also or occurs(rule.also, sentence, sentence))
        and not (rule.unless and occurs(rule.unless, sentence, sentence))
    ]
    for sentence in cues:
        first, last = sentence - rule.within, sentence + rule.within
        if (
            _count(cues, sentence, last) >= rule.times
            and (not rule.after or occurs(rule.after, first, sentence))
            and (not rule.then or occurs(rule.then, sentence, last))
            and not (rule.unless_near and occurs(rule.unless_near, first, last))
        ):
            yield sentence


def _count(sentences: list[int], first: int, last: int) -> int:
    return bisect_right(sentences, last) - bisect_left(sentences, first)
