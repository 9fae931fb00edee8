"""What the offline classifier and the judge have in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from eval_harness.patterns.taxonomy import Taxonomy


class Hit(NamedTuple):
    """`text[start:end]` is the evidence for `pattern`."""

    pattern: str
    start: int
    end: int


class Classifier(ABC):
    taxonomy: Taxonomy
    version: str  # changes whenever the output could, so that it can key a cache

    @abstractmethod
    def classify(self, text: str) -> list[Hit]:
        """Every hit in `text`, in the order of the text."""

    def classify_many(self, texts: Iterable[str]) -> Iterator[list[Hit]]:
        """`classify` for each text, in order, reading only a bounded way ahead."""
        return map(self.classify, texts)

    def names(self, hits: Iterable[Hit]) -> list[str]:
        """The patterns among `hits`, once each, in the taxonomy's order."""
        found = {hit.pattern for hit in hits}
        return [name for name in self.taxonomy.names if name in found]

    def close(self) -> None:  # noqa: B027 - only a judge holds anything
        """Release the model, if there is one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()
