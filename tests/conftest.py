import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real audio and annotations."""
    if not os.environ.get("SEDBENCH_TEST_DATA"):
        pytest.skip("SEDBENCH_TEST_DATA does not name the folder of real data")
    return Path(os.environ["SEDBENCH_TEST_DATA"]).absolute()
