"""What a plan says about a check of SCM images."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from reportgen.inputs.sources import Source
from reportgen.networks.encoders import known_encoder
from reportgen.suites.scm.catalog import keys_of
from reportgen.suites.scm.kinds import NO_PATTERNS, Kind
from reportgen.suites.settings import SuiteSettings


class Settings(SuiteSettings):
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

    @model_validator(mode="after")
    def _scm_fits(self) -> Self:
        problems = []
        if self.kind == "voronoi" and self.patterns:
            problems.append(NO_PATTERNS)
        if self.fid and not self.reference:
            problems.append("'fid' needs a 'reference' to compare with")
        if self.encoder and not self.fid:
            problems.append("'encoder' is used only with 'fid'")
        needs = {"repeats": "" if self.reference else "reference", "fid": "" if self.fid else "fid"}
        for key in dict.fromkeys([*(gate.metric for gate in self.gates), self.ranking_metric()]):
            if key not in keys_of(self.kind):
                problems.append(f"'{key}' is not measured for {self.kind}; choose from {', '.join(keys_of(self.kind))}")
            elif needs.get(key):
                problems.append(f"the metric '{key}' is measured only when '{needs[key]}' is set")
        if problems:
            raise ValueError("\n".join(problems))
        return self

    def real_sets(self) -> list[Source]:
        return [self.reference] if self.reference else []
