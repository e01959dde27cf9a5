import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data files."""
    folder = os.environ.get("RBFPDE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data: set RBFPDE_DATA to the folder that holds it")
    return Path(folder).resolve()
