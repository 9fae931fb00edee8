"""Find reasoning patterns in a response, each with the span that shows it."""

from eval_harness.patterns.classifier import Classifier, Hit
from eval_harness.patterns.rules import RuleClassifier
from eval_harness.patterns.taxonomy import Pattern, Taxonomy, load_taxonomy

__all__ = ["Classifier", "Hit", "Pattern", "RuleClassifier", "Taxonomy", "load_taxonomy", "open_classifier"]


def open_classifier(taxonomy: Taxonomy | None = None, judge: None = None) -> Classifier:
    """The offline classifier for `taxonomy` (default: the built-in one)."""
    return RuleClassifier(taxonomy or load_taxonomy())
