"""The offline classifier: one automaton finds every rule's cue, and a rule's conditions are tried only near its cues.

The states of an automaton multiply with its expressions, so one that also held the conditions would be slow to build.
"""

from collections import defaultdict
from collections.abc import Iterable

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

        self._rules = [(pattern.name, rule) for pattern in taxonomy.patterns for rule in pattern.rules]
        self._cues = _automaton(taxonomy.expand(rule.says) for _, rule in self._rules)
        conditions = {condition for _, rule in self._rules for condition in rule.expressions[1:]}
        self._conditions = {condition: _automaton([taxonomy.expand(condition)]) for condition in conditions}

    def classify(self, text: str) -> list[Hit]:
        text = text.replace("\u00a0", " ").replace("\u202f", " ")  # no-break spaces, which some models write
        spans = sentence_spans(text)
        sentences = [text[start:end].encode(errors="replace") for start, end in spans]
        cues: dict[int, list[int]] = defaultdict(list)  # rule -> the sentences that match its `says`, in order
        for sentence, numbers in enumerate(map(self._cues.Match, sentences)):
            for number in numbers or ():
                cues[number].append(sentence)

        found = set()
        for number, candidates in cues.items():
            name, rule = self._rules[number]
            found |= {(sentence, name) for sentence in self._evidence(rule, candidates, sentences)}
        return [Hit(name, *spans[sentence]) for sentence, name in sorted(found)]

    def _evidence(self, rule: Rule, cues: list[int], sentences: list[bytes]) -> list[int]:
        def keep(cues: list[int], condition: str | None, before: int, after: int, wanted: bool) -> list[int]:
            """The cues that have (or lack) a match of the condition in reach. No sentence is tried twice."""
            if not condition or not cues:
                return cues
            matches = self._conditions[condition].Match
            kept, untried, latest = [], 0, -1 - before
            for cue in cues:
                untried, end = max(untried, cue - before), min(cue + after + 1, len(sentences))
                while latest < cue - before and untried < end:
                    if matches(sentences[untried]):
                        latest = untried
                    untried += 1
                if (latest >= cue - before) == wanted:
                    kept.append(cue)
            return kept

        cues = keep(cues, rule.also, 0, 0, wanted=True)
        cues = keep(cues, rule.unless, 0, 0, wanted=False)
        if rule.times > 1:
            cues = [cue for cue, last in zip(cues, cues[rule.times - 1 :], strict=False) if last - cue <= rule.within]
        cues = keep(cues, rule.after, rule.within, 0, wanted=True)
        cues = keep(cues, rule.then, 0, rule.within, wanted=True)
        return keep(cues, rule.unless_near, rule.within, rule.within, wanted=False)


def _automaton(expressions: Iterable[str]) -> re2.Set:
    automaton = re2.Set.SearchSet(regex_options())
    for expression in expressions:
        automaton.Add(expression)
    automaton.Compile()
    return automaton
