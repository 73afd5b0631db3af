"""The HTTP routes, each a call to the service."""

import importlib.metadata
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse

from river_shorttext.core import templates
from river_shorttext.serve import metrics, schema
from river_shorttext.serve.errors import Refusal
from river_shorttext.serve.form import Record, as_json
from river_shorttext.serve.guard import Guard
from river_shorttext.serve.predictor import Predictor
from river_shorttext.serve.review import Review, card_for
from river_shorttext.serve.service import Service
from river_shorttext.serve.transport import REFUSALS, Gatehouse, body_of, json, parsed, refused

_QUICK_BODY = 2**17  # bytes that are answered sooner than a thread would start to
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def build(
    service: Predictor, token: str | None, hosts: tuple[str, ...], pile: Iterable[Record] = ()
) -> FastAPI:
    # FastAPI's own pages of docs would load scripts from other sites.
    version = importlib.metadata.version("river-shorttext")
    app = FastAPI(title="river-shorttext", version=version, docs_url=None, redoc_url=None)
    figures, form = metrics.Metrics(service), service.pupil.form
    review = Review(service, pile) if isinstance(service, Service) else None
    app.add_middleware(Gatehouse, guard=Guard(token, hosts), metrics=figures)
    for kind in REFUSALS:
        app.add_exception_handler(kind, refused)

    def learner() -> Service:
        if not isinstance(service, Service):
            raise Refusal("this server is read-only; send that to the one that learns", 403)
        return service

    def answer(body: bytearray) -> Response:
        return json(service.predict(parsed(body)))

    @app.post("/predict", openapi_extra=schema.of_predict(form))
    async def predict(request: Request) -> Response:
        """Answer a record or a list of them, and keep each under its id."""
        body = await body_of(request)
        if len(body) > _QUICK_BODY or service.pupil.embedder:
            return await run_in_threadpool(answer, body)
        return answer(body)

    @app.post("/feedback", openapi_extra=schema.of_feedback(form))
    async def feedback(request: Request) -> Response:
        """Learn a label or a list of them. The answer comes once they are on the disk."""
        learn, body = learner().feedback, await body_of(request)
        return await run_in_threadpool(lambda: json(learn(parsed(body))))

    @app.delete("/feedback/{id:path}")
    def withdraw(id: str) -> Response:
        """Take a label back."""
        return json({"id": id, "status": "withdrawn" if learner().withdraw(id) else "unchanged"})

    @app.delete("/records/{id:path}")
    def erase(id: str) -> Response:
        """Remove a record and its label."""
        if review:
            review.forget(id)
        return json({"id": id, "status": "erased", "in_starting_model": not learner().erase(id)})

    @app.get("/export")
    def export() -> Response:
        """The labelled records as JSON Lines, which `river-shorttext learn` reads."""
        return StreamingResponse(_lines(learner().labelled()), media_type="application/x-ndjson")

    @app.get("/health")
    def health() -> Response:
        return json(service.health())

    @app.get("/metrics")
    def prometheus() -> Response:
        return Response(figures.text(), media_type=metrics.CONTENT_TYPE)

    def html(template: str, **values: Any) -> Response:
        text = templates.render(template, service=service, form=service.pupil.form, **values)
        return HTMLResponse(text, headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return html("review.html", can_learn=bool(review), progress=review and review.progress())

    @app.get("/review.js", include_in_schema=False)
    def script() -> Response:
        return Response(templates.render("review.js"), media_type="text/javascript")

    @app.get("/review", include_in_schema=False)
    def card(id: str | None = None) -> Response:
        if id is not None:
            learner().settle()  # so that an undone label does not show in the guesses
        found = review and ((id is not None and review.card(id)) or review.next())
        return html("card.html", card=found, progress=review and review.progress())

    @app.post("/try", include_in_schema=False)
    async def attempt(request: Request) -> Response:
        """Nothing is kept or counted."""
        record = service.pupil.form.checked([parsed(await body_of(request))]).record(0)
        return html("tried.html", card=await run_in_threadpool(card_for, service.pupil, record))

    return app


def _lines(rows: Iterator[Any]) -> Iterator[bytes]:
    while page := list(itertools.islice(rows, 256)):
        yield b"".join(as_json(row) + b"\n" for row in page)
