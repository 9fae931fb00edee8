import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public benchmarks and generations, which the repository does not hold."""
    folder = os.environ.get("SAGE_TEST_DATA")
    if not folder:
        pytest.skip("set SAGE_TEST_DATA to the folder of public benchmarks and generations")
    return Path(folder).resolve()
