"""What a plan says about a check of SCM images."""

from collections.abc import Iterator

from pydantic import Field, field_validator

from reportgen.inputs.sources import Source
from reportgen.networks.encoders import known_encoder
from reportgen.suites.metric import Metric
from reportgen.suites.picture_settings import PictureSettings
from reportgen.suites.scm.kinds import NO_PATTERNS, RULES, Kind


class Settings(PictureSettings):
    suite = "scm"
    default_title = "Context rules"

    kind: Kind
    """The family whose rules apply."""
    reference: Source | None = None
    """The training set. Patterns and tolerances are learnt from it, and it is searched for repeats."""
    patterns: Source | None = None
    """A folder of flag masks or letter templates. They take the place of built-in and of learnt ones."""
    fid: int | None = Field(None, ge=2)
    """Also measure FID against the reference, on a seeded subset of this many images from each set."""
    encoder: str | None = None
    """The encoder for `fid`, by name. Defaults to inception-2015."""

    @field_validator("encoder")
    @classmethod
    def _known_encoder(cls, name: str | None) -> str | None:
        return name and known_encoder(name)

    def problems(self) -> Iterator[str]:
        if self.kind == "voronoi" and self.patterns:
            yield NO_PATTERNS
        if self.fid and not self.reference:
            yield "'fid' needs a 'reference' to compare with"
        if self.encoder and not self.fid:
            yield "'encoder' is used only with 'fid'"

    def obstacle(self, metric: Metric) -> str | None:
        if not self._fits_family(metric):
            keys = ", ".join(key for key, other in self.catalog.items() if self._fits_family(other))
            return f"'{metric.key}' is not measured for {self.kind}; choose from {keys}"
        return super().obstacle(metric)

    def _fits_family(self, metric: Metric) -> bool:
        return self.kind in metric.needs or RULES.keys().isdisjoint(metric.needs)

    def real_sets(self) -> list[Source]:
        return [self.reference] if self.reference else []
