"""The limit on open files, which is often only 1,024."""

import sys
from contextlib import suppress

_SPARE = 256


def allow_descriptors(count: int) -> None:
    """Raises this process's limit as far as is needed and allowed. Running out is reported where it happens."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = count + _SPARE if hard == resource.RLIM_INFINITY else min(count + _SPARE, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
