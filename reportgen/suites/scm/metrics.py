"""The metrics of the scm suite. One that names families among its needs is measured for those alone."""

from typing import TYPE_CHECKING

import numpy as np

from reportgen.core.results import About
from reportgen.suites import checks, fid
from reportgen.suites.metric import Metric, Result, Score, Undefined
from reportgen.suites.scm.kinds import RULES
from reportgen.suites.suite import lazy

if TYPE_CHECKING:
    from reportgen.suites.scm.context import Draw

_PAPER = "Deshpande, Anastasio and Brooks, arXiv:2111.12577"
_LEAST_EXPECTED = 5
"""Pearson's test needs this expected count in every class."""


def _rule(key: str, label: str, meaning: str, formula: str, blind_spot: str, headline: bool = False) -> Metric["Draw"]:
    about = About(
        label=label,
        question="fidelity",
        kind="share",
        better="higher",
        headline=headline,
        meaning=f"The share of images {meaning}",
        formula=formula,
        blind_spot=blind_spot,
        source=_PAPER,
    )
    families = [kind for kind, rules in RULES.items() if key in rules]
    return Metric(key, about, lambda draw: Score.share(draw.kept[key].sum(), draw.n), needs=families)


VALID = _rule(
    "valid",
    "Valid images",
    "that keep every rule of their family. An unreadable image, or one of the wrong size, keeps none.",
    r"\frac{1}{n}\sum_{i=1}^{n}\prod_{r}[x_i \text{ keeps } r]",
    "One valid image repeated many times scores 100%. So does a copy of the training set.",
    headline=True,
)
PATTERN = _rule(
    "pattern",
    "Exact pattern",
    "whose bright squares b are exactly those of one class m. A square is bright from a mean of 135.",
    r"\min_c \sum_s [b_s \neq m_{c,s}] = 0",
    "It looks only at each square's mean, and counts one wrong square like fifty.",
)
FORBIDDEN = _rule(
    "forbidden",
    "No forbidden square",
    "with no bright square at a place that is dark in every class.",
    r"\sum_s b_s \prod_c (1 - m_{c,s}) = 0",
    "A black image keeps this rule.",
)
INTENSITY = _rule(
    "intensity",
    "Right histograms",
    "whose bright and dark pixels each follow their law F, by the Kolmogorov distance over their m pixels. "
    "The law may be widened by noise of up to 4 grey levels.",
    r"\sqrt{m}\,\max_v |\hat{F}(v) - F(v)| \leq \sqrt{\ln(4/\alpha)/2}",
    "It ignores where the pixels lie. With so many pixels, a shift of one grey level can fail it.",
)
TEXTURE = _rule(
    "texture",
    "Independent pixels",
    "whose pixels are uncorrelated with their four neighbours. Moran's I is tested in each square, and over all.",
    r"I = \frac{256}{480}\,\frac{\sum_{p \sim q} (x_p - \bar{x})(x_q - \bar{x})}{\sum_p (x_p - \bar{x})^2}",
    "It misses dependence at longer range, such as one texture used in every square. Any blur breaks the rule.",
)
REGION_COUNT = _rule(
    "region_count",
    "Legal cell count",
    "with 16, 32, 48 or 64 cells. A few specks too small or faint to be sure of may count either way.",
    r"k \in \{16, 32, 48, 64\}",
    "It does not test that the cells are Voronoi cells. Without borders, neighbours of equal shade count as one.",
)
SHADE_ORDER = _rule(
    "shade_order",
    "Shade rises with area",
    "in which no cell is both darker and clearly larger than another. The tolerance t allows for misplaced "
    "edges; in a noisy or blurred image it is wider, and one cell is excused.",
    r"s_i \lt s_j \Rightarrow a_i - a_j \leq t\sqrt{(a_i + a_j)/2}",
    "Two cells of nearly equal area can exchange shades unnoticed.",
)
FLAT_SHADING = _rule(
    "flat_shading",
    "Flat cells",
    "in which every cell has one shade, apart from noise of up to 6 grey levels, and no area lies outside "
    "the cells and their edges.",
    r"\max_i \mathrm{sd}(\text{trend within cell } i) \leq 1",
    "A gradient of three grey levels or fewer is taken for further cells, and breaks the count instead.",
)


def _shade_correlation(draw: "Draw") -> Result:
    correlations = draw.readings.columns["correlation"]
    defined = correlations[~np.isnan(correlations)]
    if not defined.size:
        return Undefined("no image has cells of two shades")
    return Score(defined.mean(), defined.size, left_out=draw.n - defined.size)


SHADE_CORRELATION = Metric(
    "shade_correlation",
    About(
        label="Shade and area correlation",
        question="fidelity",
        kind="number",
        better="higher",
        bounds=(-1, 1),
        meaning="Spearman's correlation of shade with area, averaged over the images that have two shades or more.",
        formula=r"\rho = \mathrm{corr}(\mathrm{rank}\,s, \mathrm{rank}\,a)",
        blind_spot="It stays close to 1 when a few cells are out of order.",
        source=_PAPER,
    ),
    _shade_correlation,
    needs=("voronoi",),
)

LEGIBLE = _rule(
    "legible",
    "Legible tiles",
    "in which every tile t is close in shape to one letter, sharp or slightly blurred, with at least half its "
    "contrast. Close is within 30% of the way to the most similar other letter.",
    r"d(t, \ell) \leq 0.3 \min_{\ell' \neq \ell} d(\ell, \ell')",
    "A letter moved by a pixel or two may count as illegible, though a person could read it.",
)
LETTER_COUNTS = _rule(
    "letter_counts",
    "Exact letter counts",
    "with exactly 24 H, 2 K, 16 L, 1 V, 1 W, 8 X, 8 Y and 4 Z. Each tile is read as its nearest letter.",
    r"(n_H, n_K, n_L, n_V, n_W, n_X, n_Y, n_Z) = (24, 2, 16, 1, 1, 8, 8, 4)",
    "It ignores where the letters stand.",
)
PAIRS = _rule(
    "pairs",
    "Unbroken pairs",
    "in which X and Y appear only side by side, and Z and K, V or W only one above the other.",
    r"g_{r,c} = X \Leftrightarrow g_{r,c+1} = Y,\quad g_{r,c} = Z \Leftrightarrow g_{r+1,c} \in \{K, V, W\}",
    "An image with no pairs at all keeps this rule; the letter counts catch it.",
)


BETWEEN_CLASSES: Metric["Draw"] = Metric(
    "between_classes",
    About(
        label="Between classes",
        question="fidelity",
        kind="share",
        better="lower",
        meaning="The share of images that lie between the trained classes: a mixture of two flags with at least "
        "four wrong squares, or a cell count between two legal ones.",
        formula=r"\frac{1}{n}\sum_i [x_i \text{ lies between two classes}]",
        blind_spot="Images far from every class are not between any, so a very poor set can score 0%.",
        source=_PAPER,
    ),
    lambda draw: Score.share(draw.readings.columns["between"].sum(), draw.n),
    needs=("flags", "voronoi"),
)


UNREADABLE: Metric["Draw"] = Metric(
    "unreadable",
    About(
        label="Unreadable or wrong size",
        question="fidelity",
        kind="share",
        better="lower",
        check=checks.UNREADABLE.model_copy(update={"finding": "are unreadable or of the wrong size"}),
        meaning="The share of files that are damaged or not 256×256. They fail every rule, and are never resized.",
        formula=r"n_{\text{not judged}} / n",
        blind_spot="It says nothing about the images that could be read.",
    ),
    lambda draw: Score.share(draw.left_out, draw.n),
)


FID = Metric(
    "fid",
    fid.FID.model_copy(
        update={
            "blind_spot": "It knows none of the rules, and is far above zero for small subsets even of valid images.",
        }
    ),
    lazy(f"{__package__}.features", "fid_of"),
    needs=("fid",),
)


def _prevalence_gap(draw: "Draw") -> Result:
    if not draw.judged:
        return Undefined("no image could be judged")
    total = draw.class_counts.sum()
    misplaced = np.abs(draw.class_counts - draw.checker.expected * total).sum() / 2
    return Score(misplaced / total, draw.judged, left_out=draw.left_out)


PREVALENCE_GAP = Metric(
    "prevalence_gap",
    About(
        label="Prevalence gap",
        question="diversity",
        kind="number",
        better="lower",
        bounds=(0, 1),
        headline=True,
        meaning="How far the set's shares of each class (for the alphabet, of each letter) are from the expected "
        "ones: 0 for a match, near 1 for no overlap. Every image counts for its nearest class.",
        formula=r"\frac{1}{2}\sum_c |\hat{p}_c - p_c|",
        blind_spot="It can be 0 while every single image is wrong. Chance raises it in small sets.",
        source=_PAPER,
    ),
    _prevalence_gap,
)


def _prevalence_p(draw: "Draw") -> Result:
    from reportgen.metrics.balance import shares_p_value

    counts, shares = draw.class_counts, draw.checker.expected
    if shares.min() * counts.sum() < _LEAST_EXPECTED:
        return Undefined(f"the test needs {_LEAST_EXPECTED * len(counts)} images", draw.judged)
    return Score(shares_p_value(counts[None], shares, simulate_below=0), draw.judged, left_out=draw.left_out)


PREVALENCE_P = Metric(
    "prevalence_p",
    About(
        label="Test of equal classes (p)",
        question="diversity",
        kind="number",
        better=None,
        bounds=(0, 1),
        meaning="The chance of class counts at least this uneven if all classes were equally likely (Pearson's test).",
        formula=r"\chi^2 = \sum_c (n_c - n p_c)^2 / (n p_c)",
        blind_spot="A large set makes a trivial imbalance significant, and a small one hides a serious one.",
    ),
    _prevalence_p,
    needs=("flags", "voronoi"),
)


REPEATS: Metric["Draw"] = Metric(
    "repeats",
    About(
        label="Repeats of training images",
        question="memorization",
        kind="share",
        better="lower",
        headline=True,
        meaning="The share of images whose signature s matches a reference image's, even through slight noise: "
        "the same pixel noise (flags), the same coarse picture (Voronoi) or the same letter grid (alphabet).",
        formula=r"\min_j \mathrm{rms}(s(x) - s(r_j)) \leq \delta",
        blind_spot="It misses copies of parts of an image, and copies that were flipped, moved or much blurred.",
    ),
    lambda draw: Score.share(draw.repeats, draw.n),
    needs=("reference",),
)
