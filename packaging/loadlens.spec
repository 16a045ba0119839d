# PyInstaller's recipe. bundle.py lays out the source under build/bundle/ and runs it.
import sys
from pathlib import Path

sys.path.insert(0, SPECPATH)
from notices import write_notices

from loadlens.engine.host.profiling_rights import find_py_spy

source = Path(SPECPATH).parent / "build" / "bundle" / "source"
files = [path.relative_to(source) for path in (source / "loadlens").rglob("*") if path.is_file()]

analysis = Analysis(
    [str(source / "start_bundle.py")],
    pathex=[str(source)],
    # Commands and child processes are imported by name, so every module is listed.
    hiddenimports=[
        ".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in files if path.suffix == ".py"
    ],
    # sitecustomize.py is read by the user's own Python.
    datas=[
        (str(source / path), str(path.parent))
        for path in files
        if path.suffix not in (".py", ".pyc") or path.name == "sitecustomize.py"
    ],
    binaries=[(find_py_spy(), ".")],
    # readline is under the GPL. The next are optional imports of our libraries that we never reach.
    # Dask needs the same Python and packages at both ends, which a bundle cannot be given.
    excludes=["readline", "tkinter", "pytest", "hypothesis", "setuptools", "cryptography", "cffi", "dask", "distributed"],
)
# Qt's virtual keyboard is under the GPL too.
analysis.binaries = [each for each in analysis.binaries if "virtualkeyboard" not in each[0].lower()]

program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="loadlens")
COLLECT(program, analysis.binaries, analysis.datas, name="loadlens")
write_notices(
    [Path(path) for _, path, kind in (*analysis.pure, *analysis.binaries) if path != "-" and kind != "SYMLINK"],
    Path(DISTPATH) / "loadlens" / "THIRD-PARTY-NOTICES.txt",
)
