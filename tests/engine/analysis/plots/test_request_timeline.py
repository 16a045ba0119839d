import numpy as np
import pytest

from loadlens.engine.analysis.plots.request_timeline import RequestBars, _with_omitted
from support.synthetic import make_run


def lane(start_s, end_s):
    return RequestBars(make_run([1.0]), start_s, end_s, np.zeros(len(start_s), bool))


@pytest.mark.parametrize(("open_freeze_s", "ends_s"), [(1.0, 2.05), (1.6, 2.0), (9.0, 2.0)])
def test_omitted_requests_wait_out_a_freeze_that_the_open_loop_did_not_share(open_freeze_s, ends_s):
    sent_s = np.arange(101) / 100
    closed = lane(sent_s, np.append(sent_s[1:], 2.0))
    due_s = np.arange(30) / 10 + 0.02
    frozen = (due_s > open_freeze_s) & (due_s < open_freeze_s + 1)
    found = _with_omitted(closed, lane(due_s, np.where(frozen, open_freeze_s + 1.05, due_s + 0.01)))
    assert found.end_s[found.omitted] == pytest.approx([ends_s] * 10)
