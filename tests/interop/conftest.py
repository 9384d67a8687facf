import pytest

from programs import running_daemon


@pytest.fixture
def server(tmp_path):
    """Yields the address of a daemon whose root is the test's folder."""
    with running_daemon(tmp_path) as daemon:
        yield daemon.address
