"""What the opt-in tests against real engines and servers share."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from eval_harness.sampling import tokenization
from eval_harness.sampling.backend import BackendSettings, SamplingSettings, open_backend
from tests.sampling.checks import fit, reference_probabilities, texts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
GREEDY = SamplingSettings(temperature=0, max_tokens=12)


@contextmanager
def serving(program, *arguments):
    """Run a server of this Python environment on a free loopback port, and give its URL once it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name(program), *arguments, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"VLLM_NO_USAGE_STATS": "1"}) as server:
        try:
            while not _healthy(port):
                assert server.poll() is None, f"{program} stopped before it was ready"
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def _healthy(port):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def assert_follows_the_settings(backend):
    """Greedy answers equal the transformers backend's, and first tokens fit the exact distribution."""
    with open_backend(BackendSettings(backend="hf", model=MODEL, dtype="float32", device="cpu")) as local:
        for prompt in (QUESTION, "Once upon a time"):
            assert texts(backend, prompt, [0], GREEDY) == texts(local, prompt, [0], GREEDY)
        model, tokenizer = local.decoder.model, local.checkpoint.tokenizer
    prompt, settings = "My favourite colour is", SamplingSettings(temperature=0.9, top_p=0.8, max_tokens=1)
    exact = reference_probabilities(model, tokenization.encode(tokenizer, prompt), settings)
    expected = {tokenizer.decode([token]): probability for token, probability in exact.items()}
    assert fit(Counter(texts(backend, prompt, range(300), settings)), expected) > 1e-3
