import gc

from loadlens.engine.store.library import Library
from loadlens.engine.store.run.run_file import RunFile
from loadlens.ui.runtime.run_shelf import RunShelf
from support.synthetic import make_run
from support.window import until


def open_files(home):
    gc.collect()
    return sum(
        isinstance(each, RunFile) and each.path is not None and each.path.parent == home
        for each in gc.get_objects()
    )


def test_finished_runs_do_not_all_stay_open(qtbot, home):
    shelf = RunShelf(None, Library())
    for _ in range(45):
        shelf.hold(make_run([1.0], folder=home))
    shelf.refresh()
    until(qtbot, lambda: open_files(home) <= 30)
    assert len(shelf.entries) == 45
    shelf.close()
