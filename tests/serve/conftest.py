import pytest

from river_shorttext import serve
from tests.serve.servers import serving


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tickets.model"


@pytest.fixture
def service(path):
    with serve.Service(path) as service:
        yield service


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """One for all tests that need no other."""
    path = tmp_path_factory.mktemp("served") / "tickets.model"
    with serving(path, "--max-classes", 20) as client:
        client.path = path
        client.post("/feedback", {"id": "a", "text": "card declined", "label": "billing"})
        client.post("/feedback", {"id": "b", "text": "parcel lost", "label": "delivery"})
        yield client
