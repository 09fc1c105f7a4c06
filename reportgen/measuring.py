"""Measuring one section of a plan, or taking it from the cache."""

import errno
import functools
import json
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from reportgen.core.cache import cache_folder, code_digest
from reportgen.core.errors import ReportgenError, without_folders
from reportgen.core.files import replacing
from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.packages import installed_versions
from reportgen.core.progress import log
from reportgen.core.results import InputRecord, Measurement, Section
from reportgen.inputs.pictures import whole_pictures_only
from reportgen.inputs.sources import Source, sources_in, unchanged
from reportgen.plan import Plan
from reportgen.suites import suite_named
from reportgen.suites.privacy import Guard, PrivateSet
from reportgen.suites.recorder import Recorder
from reportgen.suites.settings import SuiteSettings

_PACKAGES = (
    "reportgen",
    "numpy",
    "scipy",
    "Pillow",
    "torch",
    "torchvision",
    "onnxruntime",
    "scikit-image",
    "c2pa-python",
    "matplotlib",
    "mkdocs-material",
    "diffusers",
    "transformers",
    "timm",
)
_CANNOT_STORE = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EFBIG}

Measured = tuple[Section, list[Measurement]]


@functools.cache
def package_versions() -> dict[str, str]:
    return installed_versions(*_PACKAGES)


def input_record(key: str, source: Source) -> InputRecord:
    return InputRecord(key=key, label=source.label, sha256=source.digest, without=list(source.without))


def measure_sections(plan: Plan, device: str, folder: Path) -> list[Measured]:
    def private_sets() -> Iterator[PrivateSet]:
        for settings in plan.sections:
            yield from suite_named(settings.suite).private_sets(settings)

    guard = None if plan.show_sources else Guard(private_sets)
    return [_measure_section(settings, plan, device, folder, guard) for settings in plan.sections]


def _measure_section(settings: SuiteSettings, plan: Plan, device: str, folder: Path, guard: Guard | None) -> Measured:
    """Bad input stops the run. Any other failure is recorded in the section, and the run goes on."""
    started = time.perf_counter()
    declared = {
        "title": settings.title or settings.default_title,
        "gates": settings.all_gates(),
        "least_samples": settings.least_gated_samples(),
    }
    blank = Section(
        name=settings.name,
        suite=settings.suite,
        candidates=settings.judged(),
        rank_by=settings.ranking_metric(),
        unstated_is_model=settings.unstated_is_model,
        metrics={key: metric.about for key, metric in settings.catalog.items()},
        inputs=[input_record(key, source) for key, source in sources_in(settings)],
        device=device,
        **declared,
    )
    # What any section keeps private decides which pictures this one may show.
    private = [source for other in plan.sections for source in other.privacy_sources()] if guard else []
    key = digest_of(
        code_digest(),
        package_versions(),
        settings.suite,
        settings.measuring_keys(),
        blank.model_dump(include={"inputs"}),
        device,
        plan.seeds,
        guard
        and [[source.digest for source in private], list(filter(None, (s.privacy_keys() for s in plan.sections)))],
    )
    entry = cache_folder("sections") / f"{key}.zip"
    if reused := _restore(entry, folder):
        log.info("%s: unchanged since an earlier run", blank.title)
        for caution in reused[0].cautions:
            log.warning(caution)
        update = {**declared, "rank_by": settings.fair_ranking_metric(reused[1]), "reused": True}
        return reused[0].model_copy(update=update), reused[1]
    log.info("%s: measuring", blank.title)
    sources = {*private, *(source for _, source in sources_in(settings))}
    recorder = Recorder(blank.model_copy(deep=True), folder, plan.seeds, guard)
    try:
        with unchanged(sources), whole_pictures_only():
            evidence = suite_named(settings.suite).measure(settings, recorder)
        if evidence is not None:
            recorder.section.details = evidence.model_dump(mode="json")
        measurements = recorder.finish()
    except Exception as error:
        if isinstance(error, ReportgenError) or (isinstance(error, OSError) and error.errno in _CANNOT_STORE):
            raise
        cause = without_folders(f"{type(error).__name__}: {error}")
        log.error("%s failed: %s", blank.title, cause)
        log.debug("The traceback:", exc_info=True)
        recorder.discard()
        return blank.model_copy(update={"status": "failed", "error": cause}), []
    recorder.section.rank_by = settings.fair_ranking_metric(measurements)
    recorder.section.seconds = round(time.perf_counter() - started, 3)
    # A substitute network is used only while the default one cannot be had, so that is tried again.
    if settings.is_repeatable() and not any(found.substitute for found in measurements):
        _keep(entry, folder, recorder, measurements)
    return recorder.section, measurements


def _keep(entry: Path, folder: Path, recorder: Recorder, measurements: list[Measurement]) -> None:
    record = {
        "section": recorder.section.model_dump(mode="json"),
        "measurements": [found.model_dump(mode="json") for found in measurements],
        "weights": recorder.weight_files,
    }
    with replacing(entry) as path, zipfile.ZipFile(path, "w") as archive:
        archive.writestr("section.json", json.dumps(record))
        for name in recorder.section.files:
            archive.write(folder / name, name)


def _restore(entry: Path, folder: Path) -> Measured | None:
    try:
        with zipfile.ZipFile(entry) as archive:
            record = json.loads(archive.read("section.json"))
            if archive.testzip() or any(file_digest(Path(path)) != sha for path, sha in record["weights"].items()):
                return None
            section = Section.model_validate(record["section"])
            archive.extractall(folder, section.files)
    except (OSError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return None
    return section, [Measurement.model_validate(found) for found in record["measurements"]]
