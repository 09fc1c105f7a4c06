import numpy as np
import pytest

import reportgen
from tests.reports.conftest import browser  # noqa: F401
from tests.support import pictures, write_folder


@pytest.fixture
def measure(in_empty_folder):
    """Measures `dark` and `bright` against a reference. The first report is made already."""
    np.savez("real.npz", pictures(60, 0))
    write_folder("dark", pictures(60, 1) // 2)
    np.save("bright.npy", pictures(60, 2) // 2 + 128)

    def measuring(*candidates, **keys):
        keys = {"encoders": "pixels", "metrics": "fid", "site": False} | keys
        return reportgen.images("real.npz", *(candidates or ("dark", "bright.npy")), **keys)

    measuring()
    return measuring
