"""Pushing a report's site to a branch for GitHub Pages."""

import subprocess
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.pipeline import render

_MESSAGE = "Publish a reportgen report"


def _git(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=False)


def _check_branch(remote: str, branch: str, replace: bool) -> None:
    """Deploying replaces every file on the branch, and moves the local branch to the remote one."""
    if _git("rev-parse", "--git-dir").returncode:
        raise InputError("publish must run inside a git repository")
    if remote not in _git("remote").stdout.split():
        raise InputError(f"this repository has no remote named '{remote}'")
    if (
        _git("check-ref-format", "--branch", branch).returncode
        or _git("branch", "--show-current").stdout.strip() == branch
    ):
        raise InputError(f"cannot publish to '{branch}': it is checked out, or is no branch name")
    listing = _git("ls-remote", "--heads", remote, f"refs/heads/{branch}")
    if listing.returncode:
        raise InputError(f"cannot reach the remote '{remote}': {listing.stderr.strip().splitlines()[0]}")
    if listing.stdout:
        _git("fetch", remote, f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}")
    for reference in (f"refs/remotes/{remote}/{branch}", f"refs/heads/{branch}"):
        # GitHub commits CNAME itself, when a custom domain is set.
        subject = _git("log", "-1", "--format=%s", reference, "--", ":/", ":(top,exclude)CNAME").stdout.strip()
        if subject not in ("", _MESSAGE) and not replace:
            raise InputError(
                f"the branch {branch} holds files that reportgen did not publish; "
                "choose another --branch, or pass --replace"
            )


def publish_site(folder: Path, remote: str, branch: str, *, replace: bool = False) -> None:
    from ghp_import import GhpError, ghp_import

    _check_branch(remote, branch, replace)
    render(folder)  # So the site follows from the results.
    domain = _git("show", f"refs/remotes/{remote}/{branch}:CNAME").stdout.strip() or None
    place = {"remote": remote, "branch": branch, "cname": domain}
    try:
        ghp_import(str(folder / "site"), mesg=_MESSAGE, push=True, nojekyll=True, **place)
    except (GhpError, subprocess.CalledProcessError, TypeError) as error:  # The last is how it reports a failed commit.
        raise InputError(f"git could not commit or push {branch} to {remote}; its own message is above") from error
