"""Gates: thresholds declared as data."""

import operator
import re
from fractions import Fraction
from typing import Literal, Self

from pydantic import BaseModel

_OPERATORS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "<": operator.lt, ">": operator.gt}
_SPELLINGS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">=", "=": "=="}
_UNSIGNED = r"(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:e[-+]?\d{1,2})?"
_NUMBER = rf"[-+]?{_UNSIGNED}"
_FRACTION = r"\d{1,20}\s*/\s*[1-9]\d{0,19}"
_BASELINE = "baseline"
_GATE = re.compile(
    rf"""(?P<review>review\s*:\s*)?
    (?P<metric>[a-z][\w-]*) \s* (?:\[(?P<encoder>[^\]]+)\])? \s*
    (?P<operator><=|>=|==|=<|=>|[<>=≤≥]) \s*
    (?P<threshold>{_FRACTION} | {_NUMBER}\s*%? | {_BASELINE} (?:\s*[-+]\s*(?:{_FRACTION}|{_UNSIGNED}\s*%?))?) \s*
    (?:@\s*(?P<level>{_NUMBER}\s*%?))?""",
    re.VERBOSE | re.IGNORECASE,
)


def _exact(number: str) -> Fraction:
    return Fraction(number.removesuffix("%")) / 100 if number.endswith("%") else Fraction(number)


def _spaced(match: re.Match[str]) -> str:
    return f"{_BASELINE} {match[1]} " if match[1] else _BASELINE


class Gate(BaseModel):
    """One condition, written `[review:] metric[encoder] operator threshold [@ level]`.

    The threshold is a number, or `baseline` with an optional margin, as in `baseline + 5%`.
    """

    metric: str
    operator: Literal["<=", ">=", "==", "<", ">"]
    threshold: str
    encoder: str | None = None
    level: float | None = None
    review: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _GATE.fullmatch(text.strip())
        if not match:
            examples = "'fid <= 30' or 'recall >= 2/3 @ 95%'"
            if _BASELINE in text.lower():
                examples = "'fid <= baseline + 5%' or 'recall >= baseline - 0.02'"
            raise ValueError(f"cannot read the gate '{text}'; write it like {examples}")
        level = float(_exact(match["level"].replace(" ", ""))) if match["level"] else None
        if level is not None and not 0.5 <= level < 1:
            raise ValueError(f"the confidence level in '{text}' must be at least 50% and below 100%, as in '@ 95%'")
        return cls(
            metric=match["metric"].lower().replace("-", "_"),
            operator=_SPELLINGS.get(match["operator"], match["operator"]),
            threshold=re.sub(f"(?i){_BASELINE}([-+]?)", _spaced, "".join(match["threshold"].split())),
            encoder=match["encoder"] and match["encoder"].strip(),
            level=level,
            review=bool(match["review"]),
        )

    @property
    def is_relative(self) -> bool:
        """Whether it has a threshold only once it is set `against` a baseline's value."""
        return self.threshold.startswith(_BASELINE)

    @property
    def limit(self) -> Fraction:
        """The number as written: the threshold, or the size of a relative gate's margin."""
        return _exact("0" if self.threshold == _BASELINE else self.threshold.rpartition(" ")[2])

    def against(self, baseline: Fraction | float) -> Self:
        """With a fixed threshold. A percentage is of the baseline's magnitude, so `+` always raises the threshold."""
        value = Fraction(baseline)
        margin = self.limit * (abs(value) if self.threshold.endswith("%") else 1)
        return self.model_copy(update={"threshold": str(value - margin if " - " in self.threshold else value + margin)})

    def admits(self, value: Fraction | float) -> bool:
        # A float meets the nearest float to the threshold, so that a measured 0.1 passes `<= 0.1`.
        return bool(_OPERATORS[self.operator](value, self.limit if isinstance(value, Fraction) else float(self.limit)))

    def __str__(self) -> str:
        review = "review: " if self.review else ""
        encoder = f"[{self.encoder}]" if self.encoder else ""
        level = f" @ {self.level * 100:g}%" if self.level else ""
        return f"{review}{self.metric}{encoder} {self.operator} {self.threshold}{level}"
