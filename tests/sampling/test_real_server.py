"""An opt-in check against `transformers serve`. Set SAGE_TEST_SERVE=1 where transformers[serving] is installed."""

import os

import pytest

from eval_harness.sampling.backend import BackendSettings, open_backend
from tests.sampling.real import MODEL, assert_follows_the_settings, serving


@pytest.mark.skipif(not os.environ.get("SAGE_TEST_SERVE"), reason="set SAGE_TEST_SERVE=1 to run transformers serve")
def test_samples_follow_the_settings():
    """Left to itself, this server ignores the temperature and gives one greedy answer every time."""
    with (
        serving("transformers", "serve", MODEL, "--dtype", "float32") as url,
        open_backend(BackendSettings(model=MODEL, base_url=url)) as backend,
    ):
        assert_follows_the_settings(backend)
