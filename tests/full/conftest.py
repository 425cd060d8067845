import sys

import pytest
from installing import ROOT, run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    run(sys.executable, ROOT / "tools/build_wheel.py", folder, cwd=folder)
    (built,) = folder.glob("ferrule-*manylinux*.whl")
    return built
