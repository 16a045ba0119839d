import logging

import pytest

from loadlens.ui.runtime.faults import log
from support.window import OPEN_WINDOWS


@pytest.fixture(autouse=True)
def logged_faults(home):
    """The window catches its own faults, as it does for a user. Any that it logged fails the test."""
    faults = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda record: faults.append(record.getMessage())
    log.addHandler(handler)
    yield faults
    OPEN_WINDOWS.close()
    log.removeHandler(handler)
    assert not faults, "\n".join(faults)
