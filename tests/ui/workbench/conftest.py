import pytest


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    """The window looks at the disk every second or two, which these tests would only wait for."""
    for name in (
        "runtime.run_shelf._POLL_MS",
        "workbench.document._POLL_MS",
        "workbench.descriptions._RETRY_MS",
    ):
        monkeypatch.setattr(f"loadlens.ui.{name}", 200)
