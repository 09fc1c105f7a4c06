"""Pushing a report's site to a branch for GitHub Pages, in the place of every report published there before."""

import os
import subprocess
import tempfile
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.folder import OwnedFolder
from reportgen.core.progress import log
from reportgen.core.store import RESULTS_FILE
from reportgen.core.text import listed
from reportgen.pipeline import render

_MESSAGE = "Publish a reportgen report"
# GitHub commits CNAME itself, when a custom domain is set.
_BUT_CNAME = ("--", ":/", ":(top,exclude)CNAME")


def _git(*arguments: str, failure: str | None = "git failed", given: str = "", **environment: str) -> str:
    """The command's output. With no `failure` to report, that of a failed command is empty."""
    done = subprocess.run(
        ["git", "-c", "log.showSignature=false", *arguments],
        input=os.fsencode(given),
        capture_output=True,
        env=os.environ | environment,
        check=False,
    )
    if done.returncode and failure:
        raise InputError("\n  ".join([f"{failure}:", *os.fsdecode(done.stderr).splitlines()]))
    return "" if done.returncode else os.fsdecode(done.stdout).strip()


def _check_place(remote: str, branch: str) -> None:
    if not _git("rev-parse", "--git-dir", failure=None):
        raise InputError("publish must run inside a git repository")
    if remote not in _git("remote").split():
        raise InputError(f"this repository has no remote named '{remote}'")
    is_checked_out = f"branch refs/heads/{branch}" in _git("worktree", "list", "--porcelain").splitlines()
    if is_checked_out or _git("check-ref-format", "--branch", branch, failure=None) != branch:
        raise InputError(f"cannot publish to '{branch}': it is checked out, or is no branch name")


def _fetched(remote: str, branch: str) -> str:
    """The commit of the remote's branch, with its whole history; empty where there is no such branch."""
    failure, tracking = f"cannot reach the remote '{remote}'", f"refs/remotes/{remote}/{branch}"
    if not _git("ls-remote", "--heads", remote, f"refs/heads/{branch}", failure=failure):
        return ""
    deepen = ["--unshallow"] * (_git("rev-parse", "--is-shallow-repository") == "true")
    _git("fetch", *deepen, remote, f"+refs/heads/{branch}:{tracking}", failure=failure)
    return _git("rev-parse", tracking)


def _last_before_reports(tip: str) -> str:
    """The newest commit with no report in its history, whoever committed that report. It and its parents stay."""
    after = set(_git("rev-list", "--full-history", tip, "--", f":/assets/{RESULTS_FILE}").split())
    last = ""
    for line in _git("log", "--topo-order", "--reverse", "--format=%H %P%x00%s", tip, "--").split("\n"):
        hashes, _, subject = line.partition("\0")
        commit = hashes.split()[0]
        if subject == _MESSAGE or after.intersection(hashes.split()):
            after.add(commit)
        else:
            last = commit
    return last


def _is_ours(commit: str) -> bool:
    """The message names the tree, so that an amended commit is not taken for ours. Release 0.2.0 named none."""
    tree, message = _git("log", "-1", "--format=%T%n%B", commit, "--").split("\n", 1)
    return message in (_MESSAGE, f"{_MESSAGE}\n\nTree: {tree}")


def _holds_others_work(tip: str, kept: str) -> bool:
    """Whether publishing would replace a file or drop a commit that is someone else's."""
    latest = _git("rev-list", "-1", tip, *_BUT_CNAME).split()
    dropped = _git("rev-list", "--full-history", tip, *[f"^{kept}"] * bool(kept), *_BUT_CNAME).split()
    return not all(map(_is_ours, latest + dropped))


def _site_files(folder: Path) -> dict[str, Path]:
    """Only what follows from the results: a file put beside them may be a picture that was withdrawn since."""
    owned = OwnedFolder(folder)
    added = owned.check_untouched(["site"])
    names = [name for name in owned.written() if name.startswith("site/")] + [n for n in added if n == "site/CNAME"]
    if left_out := [name for name in added if name not in names]:
        log.warning("Not published, since reportgen did not write them: %s", listed(left_out, most=5))
    return {name.removeprefix("site/"): (folder / name).absolute() for name in names}


def _tree(files: dict[str, Path], domain: str) -> str:
    """Written byte for byte, through an index of its own. `domain` is the blob of the branch's CNAME, if any."""
    paths = "".join(f"{path}\n" for path in files.values())
    blobs = dict(
        zip(files, _git("hash-object", "-w", "--no-filters", "--stdin-paths", given=paths).split(), strict=True)
    )
    blobs |= {".nojekyll": _git("hash-object", "-w", "--stdin")} | ({"CNAME": domain} if domain else {})
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        index = str(Path(scratch, "index"))
        entries = "".join(f"100644 {blob}\t{name}\0" for name, blob in blobs.items())
        _git("update-index", "-z", "--index-info", given=entries, GIT_INDEX_FILE=index)
        return _git("write-tree", GIT_INDEX_FILE=index)


def publish_site(folder: Path, remote: str, branch: str, *, replace: bool = False) -> None:
    _check_place(remote, branch)
    head = f"refs/heads/{branch}"
    theirs, local = _fetched(remote, branch), _git("rev-parse", "--verify", head, failure=None)
    tip = theirs or local
    kept = tip and _last_before_reports(tip)
    for other in {commit for commit in (theirs, local) if commit and _holds_others_work(commit, kept)}:
        if not replace:
            raise InputError(
                f"the branch {branch} holds files or commits that reportgen did not publish; "
                "choose another --branch, or pass --replace"
            )
        log.warning("Replacing %s, which was at commit %s.", branch, other)
    render(folder)  # So the site follows from the results.
    tree = _tree(_site_files(folder), tip and _git("rev-parse", "--verify", f"{tip}:CNAME", failure=None))
    failure = f"git could not commit or push {branch} to {remote}"
    parents = ["-p", kept] if kept else []
    commit = _git("commit-tree", *parents, "-m", _MESSAGE, "-m", f"Tree: {tree}", tree, failure=failure)
    _git("update-ref", head, commit, local, failure=failure)
    # The lease makes the push fail if someone else has pushed since the branch was checked.
    _git("push", f"--force-with-lease={head}:{theirs}", remote, f"{commit}:{head}", failure=failure)
    _git("update-ref", f"refs/remotes/{remote}/{branch}", commit)
