import pytest

from support.sshd import sshd


@pytest.fixture(scope="module")
def ssh_server():
    with sshd() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", server.path)
        yield server


@pytest.fixture
def machines(ssh_server):
    """Hosts that `ssh` reaches. What a test does to them is undone after it."""
    yield ssh_server
    ssh_server.reset()
