"""The metrics of the gallery suite, in the order of its tables."""

from typing import TYPE_CHECKING

from reportgen.core.results import About
from reportgen.suites.checks import UNREADABLE
from reportgen.suites.metric import Metric, Result, Score, Undefined

if TYPE_CHECKING:
    from reportgen.suites.gallery.inspection import InspectedGallery

GalleryMetric = Metric["InspectedGallery"]


def _share(gallery: "InspectedGallery", count: int) -> Result:
    # A gallery is a census, not a sample, so its shares have no interval.
    return Score.share(count, len(gallery), independent=False)


def _count_of_readable(gallery: "InspectedGallery", count: int) -> Score:
    return Score(count, len(gallery), left_out=gallery.unreadable)


SOURCES = GalleryMetric(
    "sources",
    About(
        label="Distinct sources",
        question="diversity",
        kind="count",
        better="higher",
        headline=True,
        meaning="How many pictures are left when those that share a receipt's source, their bytes or their pixels, "
        "or are edited copies of each other, count as one. An unreadable file is no source.",
        blind_spot="Two photographs of one dog are two sources. A copy that was rotated, redrawn or cut to less than "
        "half its width is missed, and nothing is compared with pictures outside the gallery.",
    ),
    lambda gallery: _count_of_readable(gallery, gallery.source_count),
)

FILES = GalleryMetric(
    "files",
    About(
        label="Files",
        question="diversity",
        kind="count",
        better=None,
        headline=True,
        meaning="The number of picture files, readable or not. Every share here is out of this number.",
        blind_spot="Distinct files need not be distinct pictures.",
    ),
    lambda gallery: Score(len(gallery), len(gallery)),
)

VARIETY = GalleryMetric(
    "variety",
    About(
        label="Variety",
        question="diversity",
        kind="share",
        better="higher",
        meaning="Distinct sources as a share of the files. It is 100% where nothing is repeated.",
        formula=r"\frac{\text{sources}}{\text{files}}",
        blind_spot="A gallery of one picture scores 100%.",
    ),
    lambda gallery: _share(gallery, gallery.source_count),
)

CONTENT = GalleryMetric(
    "content",
    About(
        label="Required content",
        question="fidelity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of files that show what is required, by an ImageNet classifier: its likeliest class is one "
        "of the required classes R, or together they have at least half of its probability.",
        formula=r"\frac{1}{n}\sum_i \left[\text{top}(x_i) \in R \;\text{ or }\; "
        r"\sum_{c \in R} p(c \mid x_i) \geq 0.5\right]",
        blind_spot="One good picture repeated scores 100%. The classifier names one main subject, knows only "
        "ImageNet's classes, and cannot tell a photograph from a generated picture.",
    ),
    lambda gallery: _share(gallery, gallery.count(lambda found: found.matches)),
    needs=("require", "classifier"),
)

UNREADABLE_FILES = GalleryMetric(
    "unreadable",
    About(
        label="Unreadable",
        question="fidelity",
        kind="share",
        better="lower",
        check=UNREADABLE,
        meaning="The share of files that could not be decoded. They stay in the denominator of every share.",
        blind_spot="A blank picture is readable.",
    ),
    lambda gallery: _share(gallery, gallery.unreadable),
)

MISSING_ALT_TEXT = GalleryMetric(
    "missing_alt_text",
    About(
        label="Missing alt text",
        question="utility",
        kind="count",
        better="lower",
        meaning="The number of files with no description for readers who cannot see them.",
        blind_spot="Any text counts, whether or not it describes the picture.",
    ),
    lambda gallery: Score(gallery.count(lambda found: not found.file.receipt.alt_text), len(gallery)),
)

LICENSED = GalleryMetric(
    "licensed",
    About(
        label="Licensed and credited",
        question="provenance",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of files whose receipt gives both a licence and an author. "
        "'All rights reserved' and 'unknown' are not licences.",
        blind_spot="A receipt is a claim, and nobody was asked whether it is true. "
        "A licence is no evidence of novelty.",
    ),
    lambda gallery: _share(gallery, gallery.count(lambda found: found.is_licensed)),
)


def _hash_ok(gallery: "InspectedGallery") -> Result:
    if not gallery.count(lambda found: found.file.receipt.sha256):
        return Undefined("no receipt states a SHA-256", len(gallery))
    return _share(gallery, gallery.count(lambda found: found.hash_ok))


HASH_OK = GalleryMetric(
    "hash_ok",
    About(
        label="Hash matches",
        question="provenance",
        kind="share",
        better="higher",
        meaning="The share of files whose SHA-256 is the one on their receipt. A file with no stated hash fails.",
        blind_spot="A hash identifies bytes. It does not say who made them, and whoever can change a file can often "
        "change its receipt.",
    ),
    _hash_ok,
)

MISSING_FILES = GalleryMetric(
    "missing_files",
    About(
        label="Receipts without a file",
        question="provenance",
        kind="count",
        better="lower",
        meaning="The number of receipts that name no picture in the gallery.",
        blind_spot="A picture that was removed together with its receipt leaves no trace.",
    ),
    lambda gallery: Score(len(gallery.opened.unmatched), len(gallery)),
)

LICENCE_CONFLICTS = GalleryMetric(
    "licence_conflicts",
    About(
        label="Licences to review",
        question="provenance",
        kind="count",
        better="lower",
        meaning="The number of files whose licence is missing, is not known to reportgen, or has a term that stands "
        "against the declared use: non-commercial, no derivatives or share-alike.",
        blind_spot="It reads a licence's name, not its text, and is not legal advice. It knows nothing of the rights "
        "of the people and things pictured.",
    ),
    lambda gallery: Score(gallery.count(lambda found: found.licence_conflicts), len(gallery)),
    needs=("use",),
)

CREDENTIALS_INVALID = GalleryMetric(
    "credentials_invalid",
    About(
        label="Invalid credentials",
        question="provenance",
        kind="count",
        better="lower",
        meaning="The number of files whose C2PA Content Credentials fail a check, as when the picture was changed "
        "after it was signed.",
        blind_spot="Absent credentials prove nothing: most pictures have none, and saving a copy often removes them. "
        "The check is offline, so it cannot ask whether a certificate was revoked.",
        source="Coalition for Content Provenance and Authenticity, C2PA Technical Specification",
    ),
    lambda gallery: _count_of_readable(gallery, gallery.count(lambda found: found.credentials.state == "invalid")),
)

GENERATOR_METADATA = GalleryMetric(
    "generator_metadata",
    About(
        label="Generator metadata",
        question="provenance",
        kind="count",
        better=None,
        meaning="The number of files that carry a generator's settings, or an IPTC digital source type which says "
        "that software made them.",
        blind_spot="Absent metadata proves nothing: a screenshot removes it. Anyone can also write it into a real "
        "photograph.",
    ),
    lambda gallery: _count_of_readable(gallery, gallery.count(lambda found: found.generator)),
)

ORIGIN_CONFLICTS = GalleryMetric(
    "origin_conflicts",
    About(
        label="Origin conflicts",
        question="provenance",
        kind="count",
        better="lower",
        meaning="The number of files that carry generator metadata although their receipt, or failing that the plan, "
        "declares them real.",
        blind_spot="It finds only those who left the metadata in.",
    ),
    lambda gallery: _count_of_readable(gallery, gallery.count(lambda found: found.origin_conflict)),
)
