"""Remembering the addresses that kept a run waiting in vain, so that the next runs do not wait for them too."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reportgen.core.cache import cache_folder
from reportgen.core.hashing import digest_of

_REMEMBERED_HOURS = 6
_LEAST_WAIT_SECONDS = 2
"""What fails at once costs nothing to try again."""
_HUB_PATIENCE_SECONDS = 30


class UnreachableError(OSError):
    def __str__(self) -> str:
        return (
            f"it did not answer within the last {_REMEMBERED_HOURS} hours; "
            "to try again now, run `reportgen cache --clear offline`"
        )


@contextmanager
def unless_unreachable(address: str, failure: type[Exception] = OSError) -> Iterator[None]:
    """Around the first contact with an address. Another proxy or mirror is another try."""
    route = {key: value for key, value in os.environ.items() if key.upper().endswith(("_PROXY", "HF_ENDPOINT"))}
    note = cache_folder("offline") / digest_of(address, sorted(route.items()))
    with suppress(FileNotFoundError):
        if abs(time.time() - note.stat().st_mtime) < 3600 * _REMEMBERED_HOURS:
            raise UnreachableError
    started = time.monotonic()
    try:
        yield
    except failure:
        if time.monotonic() - started > _LEAST_WAIT_SECONDS:
            note.touch()
        raise


def check_hub_answers(repository: str, file_name: str) -> None:
    """The hub's client tries a silent hub for seven minutes, and a run that is stopped meanwhile leaves no note."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    patience, started = max(_HUB_PATIENCE_SECONDS, constants.HF_HUB_ETAG_TIMEOUT), time.monotonic()
    with unless_unreachable(constants.ENDPOINT, TimeoutError):
        try:
            get_hf_file_metadata(hf_hub_url(repository, file_name), timeout=patience)
        except Exception as error:  # The download itself reports any failure but silence.
            if time.monotonic() - started >= patience:
                raise TimeoutError from error
