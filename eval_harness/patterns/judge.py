"""A language model as the classifier: it reads numbered sentences, and cites those that show each pattern."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import cast

from eval_harness.errors import UserError
from eval_harness.patterns.classifier import Classifier, Hit, fingerprint
from eval_harness.patterns.judge_prompt import Citations, chunks, question, read_reply, reply_schema
from eval_harness.patterns.taxonomy import Taxonomy
from eval_harness.sampling.backend import Prompt, Request, open_backend
from eval_harness.sampling.settings import BackendSettings, SamplingSettings

TEXTS_A_BATCH = 512
TEMPERATURES = (0.0, 0.7, 0.7)  # one an attempt: greedy decoding would only repeat an unreadable reply


class Judge(Classifier):
    def __init__(
        self,
        taxonomy: Taxonomy,
        model: BackendSettings,
        *,
        cache: Path | str | None = None,
        chunk_characters: int = 8000,
        max_tokens: int = 2048,
    ) -> None:
        if chunk_characters < 200 or max_tokens < 1:
            raise UserError("the judge needs chunks of at least 200 characters, and at least one token for its reply")
        self.taxonomy = taxonomy
        self._chunk_characters = chunk_characters
        self._max_tokens = max_tokens
        with ExitStack() as resources:
            self._cache = resources.enter_context(closing(_Cache(Path(cache or _default_cache()))))
            self._backend = resources.enter_context(open_backend(model))
            self._model = fingerprint(self._backend.describe(), _local_files(model))
            self._resources = resources.pop_all()
        self.version = f"judge-{fingerprint(self._model, question(taxonomy, []), chunk_characters)[:12]}"

    def classify(self, text: str) -> list[Hit]:
        return self._classify_batch([text])[0]

    def classify_many(self, texts: Iterable[str]) -> Iterator[list[Hit]]:
        waiting = iter(texts)
        while batch := list(islice(waiting, TEXTS_A_BATCH)):
            yield from self._classify_batch(batch)

    def close(self) -> None:
        self._resources.close()

    def _classify_batch(self, texts: list[str]) -> list[list[Hit]]:
        parts = [
            (number, chunk, tuple(text[start:end] for start, end in chunk))
            for number, text in enumerate(texts)
            for chunk in chunks(text, self._chunk_characters)
        ]
        citations = self._judge([excerpt for _, _, excerpt in parts])
        hits: list[set[Hit]] = [set() for _ in texts]
        for number, chunk, excerpt in parts:
            for name, sentences in citations[excerpt].items():
                hits[number].update(Hit(name, *chunk[sentence - 1]) for sentence in sentences)
        return [sorted(found, key=lambda hit: (hit.start, hit.pattern)) for found in hits]

    def _judge(self, excerpts: list[tuple[str, ...]]) -> dict[tuple[str, ...], Citations]:
        """Ask about each excerpt that the cache lacks. An unreadable reply is never taken to mean "no pattern"."""
        # A lone surrogate, from text cut inside a character, cannot be tokenized.
        questions = {e: question(self.taxonomy, e).encode(errors="replace").decode() for e in excerpts}
        keys = {excerpt: fingerprint(self._model, asked) for excerpt, asked in questions.items()}
        known = {excerpt: cited for excerpt, key in keys.items() if (cited := self._cache.get(key)) is not None}
        fault = ""
        for attempt, temperature in enumerate(TEMPERATURES):
            pending = [excerpt for excerpt in questions if excerpt not in known]
            requests = (self._request(number, questions[excerpt], attempt) for number, excerpt in enumerate(pending))
            settings = SamplingSettings(temperature=temperature, max_tokens=self._max_tokens)
            for reply in self._backend.complete(requests, settings) if pending else ():
                excerpt = pending[cast(int, reply.key)]
                try:
                    known[excerpt] = read_reply(self.taxonomy, reply, len(excerpt))
                except ValueError as error:
                    fault = f"{error}: {reply.text[-200:]!r}"
                else:
                    self._cache.put(keys[excerpt], known[excerpt])
        if len(known) < len(questions):
            raise UserError(
                f"the judge gave no usable reply for {len(questions) - len(known)} of {len(questions)} chunks in "
                f"{len(TEMPERATURES)} attempts ({fault}). Use a stronger model, a backend that enforces the format "
                "(vllm or openai), or a larger --max-tokens."
            )
        return known

    def _request(self, key: int, asked: str, seed: int) -> Request:
        prompt: Prompt = [{"role": "user", "content": asked}] if self._backend.has_chat_template else asked + "\n"
        return Request(key, prompt, seed, reply_schema(self.taxonomy) if self._backend.supports_json_schema else None)


class _Cache:
    """Citations by the hash of their question. Each is saved as it arrives, so a stopped job loses nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._faults():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
            self._database.execute("CREATE TABLE IF NOT EXISTS citations (key TEXT PRIMARY KEY, cited TEXT)")

    def get(self, key: str) -> Citations | None:
        with self._faults():
            row = self._database.execute("SELECT cited FROM citations WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, cited: Citations) -> None:
        with self._faults():
            self._database.execute("INSERT OR REPLACE INTO citations VALUES (?, ?)", (key, json.dumps(cited)))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise UserError(
                f"cannot use {self._path} as the judge's cache ({error}). Name another with --cache."
            ) from None


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sage-rlvr", "judge.sqlite")


def _local_files(model: BackendSettings) -> list[tuple[str, int]]:
    """A model in a folder has no revision, so its files' times tell when it was trained again."""
    folders = [Path(name) for name in (model.model, model.lora) if name and Path(name).is_dir()]
    return sorted(
        (str(file.resolve()), file.stat().st_mtime_ns)
        for folder in folders
        for file in folder.iterdir()
        if file.is_file()
    )
