"""Find reasoning patterns in a response, each with the span that shows it."""

from typing import TYPE_CHECKING, Any

from eval_harness.patterns.classifier import Classifier, Hit
from eval_harness.patterns.labelling import label_file
from eval_harness.patterns.rules import RuleClassifier
from eval_harness.patterns.taxonomy import Pattern, Taxonomy, load_taxonomy

if TYPE_CHECKING:
    from eval_harness.sampling.settings import BackendSettings

__all__ = ["Classifier", "Hit", "Pattern", "Taxonomy", "label_file", "load_taxonomy", "open_classifier"]


def open_classifier(
    taxonomy: Taxonomy | None = None, judge: "BackendSettings | None" = None, **judge_options: Any
) -> Classifier:
    """The offline classifier for `taxonomy` (default: the built-in one), or the model `judge` if one is given.

    A judge takes `cache`, `chunk_characters` and `max_tokens`, and holds a model: use it in a `with` block.
    """
    taxonomy = taxonomy or load_taxonomy()
    if judge is None:
        return RuleClassifier(taxonomy, **judge_options)
    from eval_harness.patterns.judge import Judge

    return Judge(taxonomy, judge, **judge_options)
