"""The library loses no run, however its files got there."""

import platform
import shutil

import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import InputError
from loadlens.engine.model.run.environment import Environment
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.store.library import Library, is_from_elsewhere
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_file import edit_info, open_run
from loadlens.engine.store.run.run_writer import RunWriter
from support.synthetic import make_run, rows_of


def test_of_two_copies_of_a_run_the_one_that_came_further_stays(tmp_path):
    recorder = Recorder(RunWriter(None, RunInfo(name="twice", end_s=2.0)))
    rows = rows_of([1] * 200)
    recorder.add(rows[:100])
    recorder.show(10)
    recorder.write(10**9)
    recorder.file.save_as(tmp_path / "early.llrun")
    recorder.add(rows[100:])
    recorder.write_all()
    recorder.file.finish(status="complete")
    early, whole, library = open_run(tmp_path / "early.llrun"), Run(recorder.file), Library()
    edit_info(library.add(early), name="renamed")
    for run in (whole, early):
        library.add(run)
        [entry] = library.scan().entries
        assert summarize(open_run(entry.path)).requests.ok == 200


def test_deleting_and_restoring_replace_no_file_of_the_same_name(home, tmp_path):
    home.mkdir()
    library, path, trashed = Library(), home / "from-a-colleague.llrun", []
    for name in "ab":
        shutil.copy(make_run([1] * 10, folder=tmp_path, name=name).path, path)
        trashed.append(library.delete(path))
    shutil.copy(make_run([1] * 10, folder=tmp_path, name="c").path, path)
    for each in trashed:
        library.restore(each)
    assert [entry.info.name for entry in library.scan().entries] == ["c", "b", "a"]


def test_the_library_finds_renames_deletes_and_restores(home):
    older, newer = (make_run([1] * 10, folder=home, name="same") for _ in range(2))
    lettered = make_run([1] * 10, folder=home, name=older.info.id[0])
    library = Library()
    assert library.find("same").info.id == newer.info.id
    assert library.find(older.info.id[:8]).info.id == older.info.id
    assert library.find(older.info.id[0]).info.id == lettered.info.id
    edit_info(newer.path, name="other")
    assert library.find("same").info.id == older.info.id
    trashed = library.delete(newer.path)
    with pytest.raises(InputError, match="'other' is not a file"):
        library.find("other")
    library.restore(trashed)
    assert summarize(library.find("other")).requests.ok == 10


def test_a_run_is_from_elsewhere_if_it_was_added_or_made_on_another_machine(home, tmp_path):
    here = Environment(host=platform.node())
    for name, environment in (("own", here), ("copied", Environment(host="far.example")), ("bare", None)):
        make_run([1] * 10, folder=home, name=name, environment=environment)
    Library().add(make_run([1] * 10, folder=tmp_path, name="added", environment=here))
    foreign = {entry.info.name: is_from_elsewhere(entry.info) for entry in Library().scan().entries}
    assert foreign == {"own": False, "copied": True, "bare": True, "added": True}
