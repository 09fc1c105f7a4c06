"""Telling a download that the hub refused from one that failed."""


def refusal(repository: str, error: BaseException | None) -> str | None:
    """Why the hub refused, and what helps. Libraries wrap its error in their own."""
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError

    log_in = "log in with `hf auth login`, or set HF_TOKEN"
    while error:
        if isinstance(error, GatedRepoError):
            return f"{repository} is gated: accept its terms at https://huggingface.co/{repository}, then {log_in}"
        if isinstance(error, RepositoryNotFoundError):
            return f"the hub has no public model {repository}; check its name or, if it is private, {log_in}"
        if isinstance(error, RevisionNotFoundError):
            return f"{repository} has no such revision; give one of its branches, tags or commits"
        error = error.__cause__
    return None
