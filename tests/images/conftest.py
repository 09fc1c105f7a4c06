import pytest

from reportgen.networks import encoders


@pytest.fixture
def encoded_counts(monkeypatch, empty_cache):
    """The size of each batch that the `pixels` encoder is given."""
    counts, plain = [], encoders._averaged_pixels
    monkeypatch.setattr(encoders, "_averaged_pixels", lambda batch: (counts.append(len(batch)), plain(batch))[1])
    return counts
