import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name == "ray.md":  # its examples start Ray
            item.add_marker(pytest.mark.slow)
