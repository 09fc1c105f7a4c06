"""Measuring one section of a plan, or taking it from the cache."""

import errno
import functools
import json
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from reportgen.core.cache import cache_folder, code_digest, used
from reportgen.core.errors import InputError, ReportgenError, without_folders
from reportgen.core.files import replacing
from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.packages import installed_versions
from reportgen.core.progress import log
from reportgen.core.results import InputRecord, Measurement, Section, explorer_bytes
from reportgen.inputs.pictures import whole_pictures_only
from reportgen.inputs.sources import Source, sources_in, unchanged
from reportgen.inputs.together import open_all
from reportgen.plan import Plan
from reportgen.suites import plugins_digest, suite_named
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
    "scikit-learn",
    "c2pa-python",
    "matplotlib",
    "mkdocs-material",
    "diffusers",
    "transformers",
    "timm",
    "torchmetrics",
    "lpips",
)
_CANNOT_STORE = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EFBIG}

Measured = tuple[Section, list[Measurement]]


@functools.cache
def package_versions() -> dict[str, str]:
    return installed_versions(*_PACKAGES)


def input_record(key: str, source: Source) -> InputRecord:
    return InputRecord(key=key, label=source.label, sha256=source.digest, without=list(source.without))


def measure_sections(plan: Plan, device: str, folder: Path, is_kept: bool) -> list[Measured]:
    def private_sets() -> Iterator[PrivateSet]:
        for settings in plan.sections:
            yield from suite_named(settings.suite).private_sets(settings)

    guard = None if plan.show_sources else Guard(private_sets)
    entries = [_cache_entry(settings, plan, device, is_kept) for settings in plan.sections]
    open_all(
        _open_sets, [settings for settings, entry in zip(plan.sections, entries, strict=True) if not entry.exists()]
    )
    return [
        _measure_section(settings, plan, device, folder, guard, entry, is_kept)
        for settings, entry in zip(plan.sections, entries, strict=True)
    ]


def _open_sets(settings: SuiteSettings) -> None:
    """Find a section's bad sets before any section is measured."""
    try:
        with whole_pictures_only():
            suite_named(settings.suite).open_sets(settings)
    except InputError:
        for _, source in sources_in(settings):  # A file that is still being written looks damaged.
            source.check_unchanged()
        raise
    except Exception:  # Measuring meets it again, and records it.
        log.debug("The traceback:", exc_info=True)


def _private_sources(plan: Plan) -> list[Source]:
    """What any section keeps private decides which pictures every section may show."""
    return [] if plan.show_sources else [source for settings in plan.sections for source in settings.privacy_sources()]


def _cache_entry(settings: SuiteSettings, plan: Plan, device: str, is_kept: bool) -> Path:
    key = digest_of(
        code_digest(),
        plugins_digest(),
        package_versions(),
        settings.suite,
        settings.measuring_keys(),
        [input_record(key, source).model_dump() for key, source in sources_in(settings)],
        device,
        plan.seeds,
        explorer_bytes(len(plan.sections)),
        plan.show_sources
        or [
            [source.digest for source in _private_sources(plan)],
            list(filter(None, (other.privacy_keys() for other in plan.sections))),
        ],
    )
    whole = cache_folder("sections") / f"{key}.zip"
    # A section that was measured for its numbers alone lacks the explorer's pictures, and serves no report.
    return whole if is_kept or whole.exists() else whole.with_stem(f"{key}-numbers")


def blank_section(settings: SuiteSettings, device: str) -> Section:
    return Section(
        name=settings.name,
        suite=settings.suite,
        title=settings.title or settings.default_title,
        candidates=settings.judged(),
        gates=settings.all_gates(),
        least_samples=settings.least_gated_samples(),
        rank_by=settings.ranking_metric(),
        unstated_is_model=settings.unstated_is_model,
        metrics={key: metric.about for key, metric in settings.catalog.items()},
        inputs=[input_record(key, source) for key, source in sources_in(settings)],
        device=device,
    )


def _measure_section(
    settings: SuiteSettings, plan: Plan, device: str, folder: Path, guard: Guard | None, entry: Path, is_kept: bool
) -> Measured:
    """Bad input stops the run. Any other failure is recorded in the section, and the run goes on."""
    started = time.perf_counter()
    blank = blank_section(settings, device)
    if reused := _restore(entry, folder):
        log.info("%s: unchanged since an earlier run", blank.title)
        for role, line in reused[0].sets.items():
            log.info("%s: %s", role, line)
        for caution in reused[0].cautions:
            log.warning(caution)
        declared = {key: getattr(blank, key) for key in ("title", "gates", "least_samples", "rank_by", "metrics")}
        return reused[0].model_copy(update={**declared, "reused": True}), reused[1]
    log.info("%s: measuring", blank.title)
    sources = {*_private_sources(plan), *(source for _, source in sources_in(settings))}
    budget = explorer_bytes(len(plan.sections))
    recorder = Recorder(blank.model_copy(deep=True), folder, plan.seeds, guard, is_kept=is_kept, budget=budget)
    try:
        with unchanged(sources), whole_pictures_only():
            evidence = suite_named(settings.suite).measure(settings, recorder)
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
        with zipfile.ZipFile(used(entry)) as archive:
            record = json.loads(archive.read("section.json"))
            if archive.testzip() or any(file_digest(Path(path)) != sha for path, sha in record["weights"].items()):
                return None
            section = Section.model_validate(record["section"])
            archive.extractall(folder, section.files)
    except (OSError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return None
    return section, [Measurement.model_validate(found) for found in record["measurements"]]
