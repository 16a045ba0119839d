"""Runs the real `loadlens` command, with no display."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-P", "-m", "loadlens.app.main"]


def environment(**extra):
    return {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")} | extra


def loadlens(*arguments, code=0, cwd=None, env=None):
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        cwd=cwd,
        env=environment(**env or {}),
        timeout=110,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == code, result.stdout + result.stderr
    return result


def loadlens_json(*arguments, **options):
    return json.loads(loadlens(*arguments, "--json", **options).stdout)
