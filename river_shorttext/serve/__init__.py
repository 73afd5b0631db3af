"""A model that answers and keeps learning, and loses no label."""

from collections.abc import Iterable
from typing import Any

from river_shorttext.core.extras import require
from river_shorttext.serve.errors import Conflict, DiskError, Refusal, UnknownId
from river_shorttext.serve.predictor import Answer, Follower, Predictor
from river_shorttext.serve.service import Service

__all__ = [
    "Answer",
    "Conflict",
    "DiskError",
    "Follower",
    "Predictor",
    "Refusal",
    "Service",
    "UnknownId",
    "app",
]


def app(
    service: Predictor,
    token: str | None = None,
    hosts: Iterable[str] = (),
    unlabelled: Iterable[dict[str, Any]] = (),
) -> Any:
    """The FastAPI application for a `Service` or a `Follower`. Needs the `serve` extra.

    Parameters
    ----------
    service
        It is not closed when the application stops.
    token
        What clients must send as a bearer token, or as the password in a browser. Without one,
        only this machine is answered.
    hosts
        Names that clients may use in `Host`, beside `localhost` and, with a token, any IP address.
    unlabelled
        Records for the page to offer, beside those that were predicted.
    """
    for module in "fastapi", "jinja2", "prometheus_client":
        require(module, "serve")
    from river_shorttext.serve.routes import build

    return build(service, token, tuple(hosts), unlabelled)
