import pytest

from loadlens.ui.state.frame_pacer import QUICKEST_S, SLOWEST_S, FramePacer


@pytest.mark.parametrize(("frame_s", "expected_s"), [(0.01, QUICKEST_S), (0.15, 0.35), (2.0, SLOWEST_S)])
def test_costly_frames_come_less_often(frame_s, expected_s):
    wall_s = cpu_s = pause_s = 0.0
    pacer = FramePacer(lambda: wall_s, lambda: cpu_s)
    for _ in range(30):
        wall_s, cpu_s = wall_s + pause_s + frame_s, cpu_s + frame_s
        pause_s = pacer.pause_s()
    assert pause_s == pytest.approx(expected_s, rel=0.01)
