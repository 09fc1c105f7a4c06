from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.core.gates import Gate
from reportgen.core.results import Measurement
from reportgen.core.verdicts import decide
from reportgen.report.numbers import percent, value_against
from reportgen.suites.fid import FID


def measured(value, **fields):
    return Measurement(suite="s", section="s", candidate="c", metric="m", value=value, n=24, **fields)


def share(count, total, **fields):
    return measured(count / total, count=count, total=total, **fields)


@pytest.mark.parametrize(
    ("gate", "found", "status"),
    [
        ("distinct >= 2/3", share(16, 24), "pass"),
        ("distinct >= 2/3", share(15, 24), "fail"),
        ("distinct > 2/3", share(16, 24), "fail"),
        ("near <= 0.1", share(3, 30), "pass"),
        ("near ≤ 10 %", share(3, 30), "pass"),
        ("fid <= 0.1", measured(0.1), "pass"),
        ("FID<=3e1", measured(30.01), "fail"),
        ("review: near <= 1/10", share(4, 30), "review"),
        ("valid >= 0.9 @ 95%", share(92, 100), "inconclusive"),
        ("valid >= 0.9 @ 95%", share(990, 1000), "pass"),
        ("valid >= 0.9 @ 95%", share(50, 100), "fail"),
        ("kid <= 1 @ 0.95", measured(0.9, standard_error=0.1), "inconclusive"),
        ("kid <= 1 @ 60%", measured(0.9, standard_error=0.1), "pass"),
        ("fid <= 30 @ 95%", measured(1), "unmeasured"),
        ("fid <= 30", measured(1, left_out=1), "review"),
        ("fid <= 30", measured(31, left_out=1), "fail"),
        ("fid <= 30", measured(1, substitute=True), "unmeasured"),
        ("fid <= 30", measured(None, reason="empty"), "unmeasured"),
        ("fid <= 30", None, "unmeasured"),
    ],
)
def test_statuses(gate, found, status):
    assert decide(Gate.parse(gate), found)[0] == status
    assert Gate.parse(str(Gate.parse(gate))) == Gate.parse(gate)


@pytest.mark.parametrize(
    "text", ["fid", "fid <= ", "fid <= 1/0", "fid <= nan", "fid <= 1e999999999", "fid <= 3 @ 95", "fid <= 0,5"]
)
def test_unreadable_gates_are_refused(text):
    with pytest.raises(ValueError, match=r"gate|confidence"):
        Gate.parse(text)


@given(st.integers(1, 500), st.integers(1, 500), st.integers(1, 50))
def test_shares_compare_as_exact_fractions(a, b, factor):
    count, total = min(a, b), max(a, b)
    found = share(count * factor, total * factor)
    assert decide(Gate.parse(f"m >= {count}/{total}"), found)[0] == "pass"
    assert decide(Gate.parse(f"m > {count}/{total}"), found)[0] == "fail"


def test_rounding_never_hides_why_a_gate_failed():
    assert Fraction(value_against(measured(30.00004), FID, Gate.parse("fid <= 30"))) > 30
    assert percent(0.99999) == "99.999%"
