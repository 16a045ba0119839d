"""Runs the real `loadlens` command, with no display."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from loadlens.app.main import main

COMMAND = [sys.executable, "-P", "-m", "loadlens.app.main"]
_PATIENCE_S = 110
# Imports are most of a short command's time, so most commands are forked from a process that has done them.
_FORKS = multiprocessing.get_context("forkserver")
_WORK = ("run", "report", "compare", "export", "import_results", "capacity", "demo")
_FORKS.set_forkserver_preload(["scipy.special", *(f"loadlens.app.cli.work.{name}" for name in _WORK)])


def environment(**extra):
    return {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")} | extra


def loadlens(*arguments, code=0, cwd=None, env=None):
    """With `env`, which Python may read as it starts, the command gets an interpreter of its own."""
    words = list(map(str, arguments))
    result = _forked(words, cwd or Path.cwd()) if env is None else _started(words, cwd, env)
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == code, result.stdout + result.stderr
    return result


def loadlens_json(*arguments, **options):
    return json.loads(loadlens(*arguments, "--json", **options).stdout)


def _started(words, cwd, env):
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": _PATIENCE_S}
    return subprocess.run([*COMMAND, *words], cwd=cwd, env=environment(**env), **options)


def _forked(words, cwd):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _FORKS.Process(target=_be_the_command, args=(words, cwd, environment(), outputs))
        process.start()
        try:
            process.join(_PATIENCE_S)
        finally:
            process.kill()
            process.join()
        return subprocess.CompletedProcess(words, process.exitcode, *(each.read_text() for each in outputs))


def _be_the_command(words, cwd, variables, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = ["loadlens", *words]
    main()
