"""From a plan to results, and from results to pages and a site."""

import platform
import shutil
import tempfile
import time
from pathlib import Path

from reportgen.baseline import attach_baselines, read_baselines
from reportgen.core.comparisons import compare_with_leaders
from reportgen.core.decisions import decide_all
from reportgen.core.distributed import torchrun_team
from reportgen.core.errors import InputError, ReportgenError, SuiteError
from reportgen.core.eviction import using_cache
from reportgen.core.folder import OwnedFolder
from reportgen.core.parallel import within_cores
from reportgen.core.places import Places, remember_places
from reportgen.core.results import Baseline, Results
from reportgen.core.signatures import read_signatures, signed_checks
from reportgen.core.store import CUSTOM, RESULTS_FILE, load_results, save_results
from reportgen.core.verdicts import judge
from reportgen.inputs.sources import public_route, sources_in, unchanged
from reportgen.lock import declaration_of, read_lock, timestamp
from reportgen.measuring import measure_sections, package_versions
from reportgen.networks.devices import resolve_device
from reportgen.plan import Plan
from reportgen.reopening import bar_shared_candidates, bar_unqualified_leaders
from reportgen.report.replaced_report import ReplacedReport
from reportgen.suites import suite_named

PAGES = (RESULTS_FILE, CUSTOM, "mkdocs.yml", "docs", "site")
EVERYTHING = (*PAGES, "data", "tables")


@using_cache()
@within_cores()
def measure(plan: Plan, folder: Path, *, is_kept: bool = True) -> Results:
    """Run every section, saving tables, arrays and pictures under `folder`. Only a report that is kept needs all."""
    bar_shared_candidates(plan)
    baselines = read_baselines(plan)
    results = _measure_once(plan, baselines, folder, is_kept)
    while bar_unqualified_leaders(plan, results):
        for name in (name for section in results.sections for name in section.files):
            (folder / name).unlink(missing_ok=True)
        results = _measure_once(plan, baselines, folder, is_kept)
    return results


def _measure_once(plan: Plan, baselines: dict[str, Baseline], folder: Path, is_kept: bool) -> Results:
    started = time.perf_counter()
    device = resolve_device(plan.device)
    lock = read_lock(plan.lock_path) if plan.lock_path and plan.lock_path.exists() else None
    measured = measure_sections(plan, device, folder, is_kept)
    sections = [section for section, _ in measured]
    if all(section.error for section in sections):
        raise SuiteError("nothing could be measured, so no report was written; run with --verbose for the traceback")
    record = plan.record()
    attach_baselines(baselines, record, sections)
    results = Results(
        created=timestamp(),
        plan=record,
        project=public_route(plan.base, plan.out),
        declaration=declaration_of(plan.lock_path, lock, record, sections) if lock and plan.lock_path else None,
        versions={"python": platform.python_version(), **package_versions()},
        seconds=round(time.perf_counter() - started, 3),
        sections=sections,
        measurements=[found for _, measurements in measured for found in measurements],
    )
    results.verdicts = judge(results)
    _choose_ranking_metrics(plan, results)
    compare_with_leaders(results)
    return results


def _choose_ranking_metrics(plan: Plan, results: Results) -> None:
    """Only those who are ranked have a say, or a candidate that fails could change which of the others wins."""
    settings = {own.name: own for own in plan.sections}
    for decision in decide_all(results):
        for section in decision.sections:
            pool = decision.qualified or decision.contenders
            theirs = [found for name in pool for found in results.select(name, section=section.name)]
            section.rank_by = settings[section.name].fair_ranking_metric(theirs)
            settings[section.name].reconsider_ranking(results, section, pool)


def share_plan(plan: Plan) -> bool:
    """Under torchrun, fill the first process's cache as a team. Returns whether this process is the one to report."""
    with torchrun_team() as team:
        for settings in plan.sections if team.size > 1 else ():
            try:
                with unchanged([source for _, source in sources_in(settings)]):
                    suite_named(settings.suite).share_work(settings, plan.seeds, resolve_device(plan.device), team)
            except (ReportgenError, OSError):
                raise
            except Exception as error:
                raise SuiteError(f"{settings.name} failed: {type(error).__name__}: {error}") from error
        return team.rank == 0


def run_plan(plan: Plan, *, site: bool = True, save: bool = True) -> Results:
    """Measure and publish."""
    if not save:
        with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
            return measure(plan, Path(scratch), is_kept=False)
    if plan.baseline and plan.baseline.folder and plan.baseline.folder.resolve() == plan.out.resolve():
        raise InputError(
            f"this run would replace its own baseline, {plan.baseline.label}, so that a failed run would pass when "
            "repeated; choose another --out, or copy the baseline elsewhere"
        )
    replaced = ReplacedReport(plan.out)
    replaced.check_replaceable(plan.human_checks)
    with OwnedFolder(plan.out).replacing(EVERYTHING) as staging:
        results = measure(plan, staging)
        for kind, source in (("notes", plan.notes), ("templates", plan.templates)):
            if source:
                _copy_custom(source.require_path(kind), staging / CUSTOM / kind)
        publish(results, staging, staging, plan.out, site=site)
        paths = {s.name: {key: source.path for key, source in sources_in(s) if source.path} for s in plan.sections}
        remember_places(results, Places(project=plan.base, inputs=paths))
    replaced.settle_outdated(results)
    if plan.embed_in:
        from reportgen.report.embedding import embed_pages

        embed_pages(plan.out, plan.embed_in)
    return results


def render(folder: Path) -> Results:
    """Judge the saved results again, and rebuild the pages and the site from them."""
    results = load_results(folder)
    with OwnedFolder(folder).replacing(PAGES) as staging:
        for kind in ("notes", "templates"):
            copies = [folder / CUSTOM / kind]
            if results.project and results.plan.get(kind):
                copies.insert(0, folder / results.project / results.plan[kind])
            if newest := next((copy for copy in copies if copy.is_dir()), None):
                _copy_custom(newest, staging / CUSTOM / kind)
        publish(results, folder, staging, folder)
    return results


def publish(
    results: Results, evidence: Path, target: Path, signed_in: Path, *, site: bool = True, custom: Path | None = None
) -> None:
    """Write the results with their verdicts into `target`, then the pages and the site."""
    signatures = read_signatures(signed_in)
    results.verdicts = judge(results, signed_checks(signatures, results))
    save_results(results, target)
    if site:
        from reportgen.report.pages import write_pages
        from reportgen.report.site import build_site

        write_pages(results, signatures, evidence, target, custom or target / CUSTOM)
        build_site(target)


def _copy_custom(source: Path, target: Path) -> None:
    for path in (*source.glob("*.md"), *source.rglob("*.j2"), *source.glob("assets/report.*")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
