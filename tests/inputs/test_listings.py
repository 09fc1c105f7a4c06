"""Decoding a set in groups."""

from reportgen.inputs import listings
from reportgen.inputs.samples import Sample
from tests.inputs.packing import png
from tests.support import pictures


def test_large_pictures_after_small_ones_are_not_all_held_at_once(monkeypatch):
    monkeypatch.setattr(listings, "_CHUNK", 1 << 17)
    monkeypatch.setattr(listings, "parallel_map", map)
    decoded, plain = [], listings._decode
    monkeypatch.setattr(listings, "_decode", lambda *given: decoded.append(given[0]) or plain(*given))
    files = [png(pictures(1)[0])] * 40 + [png(pictures(1, side=256)[0])] * 10 + [b"damaged"]
    found, ahead = [], []
    for entry, _ in listings.decode_all(enumerate(Sample("", file) for file in files)):
        found.append((entry.position, entry.width == 256, bool(entry.problem)))
        ahead.append(decoded[-1] - entry.position)
    assert found == [(n, 40 <= n < 50, n == 50) for n in range(51)]
    assert max(ahead[:40]) > 10 and max(ahead[40:]) == 0
