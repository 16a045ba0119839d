import threading

from support.synthetic import make_run


def test_closing_as_at_exit_waits_for_a_thread_that_is_reading():
    file = make_run([5] * 10).data
    closing = threading.Thread(target=file._close)
    with file._held() as db:
        closing.start()
        closing.join(0.1)
        assert db.execute("SELECT 1").fetchone() == (1,)
    closing.join()
    assert not file._close.alive
