import pytest

from tests.report.support import write_run


@pytest.fixture
def run(tmp_path):
    """Write a run under the test's folder."""
    return lambda name, outcomes, **options: write_run(tmp_path / name, outcomes, **options)
