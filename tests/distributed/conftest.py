import pytest

from river_shorttext import distributed


@pytest.fixture(scope="package", autouse=True)
def ray():
    """One local cluster for all tests. Like any that the package starts, it keeps to loopback."""
    with distributed.cluster() as ray:
        yield ray
