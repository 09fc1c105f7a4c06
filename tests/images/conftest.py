import pytest

from benchmarks.support import write_stand_in_weights
from reportgen.networks import encoders
from reportgen.networks.weights import WeightsUnavailableError


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    try:
        return write_stand_in_weights(tmp_path_factory.mktemp("weights") / "stand-in.pth")
    except WeightsUnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture
def encoded_counts(monkeypatch, empty_cache):
    """The size of each batch that the `pixels` encoder is given."""
    counts, plain = [], encoders._averaged_pixels
    monkeypatch.setattr(encoders, "_averaged_pixels", lambda batch: (counts.append(len(batch)), plain(batch))[1])
    return counts
