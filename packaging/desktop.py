"""Adds the menu entry, the icon and the .llrun file type to this user's Linux desktop."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENTRY = "applications/loadlens.desktop"
COPIES = {
    "mime/packages/loadlens.xml": HERE / "loadlens.xml",
    "icons/hicolor/scalable/apps/loadlens.svg": HERE.parent / "resources" / "icons" / "loadlens.svg",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", default="loadlens", help="what the entry starts")
    parser.add_argument("--remove", action="store_true", help="take all three away again")
    arguments = parser.parse_args()
    share = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    if sys.platform != "linux":
        sys.exit("Desktop entries are for Linux.")
    if arguments.remove:
        for name in (ENTRY, *COPIES):
            (share / name).unlink(missing_ok=True)
    elif program := shutil.which(arguments.program):
        install(os.path.abspath(program), share)
    else:
        sys.exit(f"{arguments.program} is not a program; give the path of the loadlens command.")
    refresh(share)
    print(f"{'Removed Loadlens from' if arguments.remove else 'Added Loadlens to'} {share}")


def install(program: str, share: Path) -> None:
    for name in (ENTRY, *COPIES):
        (share / name).parent.mkdir(parents=True, exist_ok=True)
    entry = (HERE / "loadlens.desktop").read_text(encoding="utf-8")
    (share / ENTRY).write_text(entry.replace("Exec=loadlens", f"Exec={quoted(program)}"), encoding="utf-8")
    for name, source in COPIES.items():
        shutil.copyfile(source, share / name)


def quoted(argument: str) -> str:
    """An Exec line is unescaped twice: as a value of the file, and then as a command."""
    word = re.sub(r'(["`$\\])', r"\\\1", argument).replace("%", "%%")
    return '"' + word.replace("\\", "\\\\").replace("\n", "\\n") + '"'


def refresh(share: Path) -> None:
    for tool, folder in (("update-mime-database", "mime"), ("update-desktop-database", "applications")):
        if not shutil.which(tool):
            print(f"{tool} is not installed, so .llrun files may not open by a click.", file=sys.stderr)
        elif (share / folder).is_dir():
            subprocess.run([tool, share / folder], check=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The desktop could not be changed: {error}")
