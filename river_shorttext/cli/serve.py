import gc
import logging
import socket
import sys
from pathlib import Path
from typing import Any

import click

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing, signals
from river_shorttext.core.extras import require

_TOKEN = "RIVER_SHORTTEXT_TOKEN"


@options.command
@options.model("The model to serve. It is created if there is none.")
@options.new_model
@options.served_texts
@options.descriptions
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one.")
@click.option("--token", envvar=_TOKEN, help=f"What clients must send. Better, set {_TOKEN}.")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A name for the server.")
@click.option("--read-only", is_flag=True, help="Only answer, and follow the model's file.")
@click.option(
    "--checkpoint-seconds", type=options.ABOVE_ZERO, default=60, help="Seconds between saves."
)
@click.option(
    "--max-records", type=options.POSITIVE, default=200_000, help="Predictions kept for feedback."
)
@click.option(
    "--max-days", type=options.ABOVE_ZERO, default=30, help="How long each of those is kept."
)
@click.option("--max-classes", type=options.POSITIVE, default=1000, help="More are refused.")
def serve(
    model_path: Path,
    new_model: models.NewModel,
    source: inputs.Input,
    descriptions: Path | None,
    host: str,
    port: int,
    token: str | None,
    hosts: tuple[str, ...],
    read_only: bool,
    **limits: Any,
) -> None:
    """Answer over HTTP, learn from feedback, and offer a page for labelling.

    Labels are kept in a journal beside the model, so that none is lost and any can be taken back.
    """
    uvicorn = require("uvicorn", "serve")
    from river_shorttext.serve.guard import Guard, is_loopback

    if token is None and not is_loopback(host):
        raise click.UsageError(f"--host {host} lets others in, so it needs --token or {_TOKEN}")
    if read_only and (descriptions or source.path):
        raise click.UsageError("--read-only learns nothing; leave out --labels and --unlabelled")
    Guard(token, hosts)  # refuses a short token before any work
    logging.getLogger("river_shorttext").addHandler(_Notes())
    if model_path.exists():
        new_model.note_ignored(model_path, *(() if source.path else ("text", "metadata", "tags")))

    def create() -> Any:
        model = new_model.build(source)
        models.keep_name_of_text(models.view_of(model), source)
        return model

    with _bound(host, port) as listener:
        with models.working():
            service = (
                rst.serve.Follower(model_path)
                if read_only
                else rst.serve.Service(model_path, create, **limits)
            )
        try:
            if descriptions is not None:
                from river_shorttext.cli.descriptions import add_labels

                add_labels(service, descriptions, source.encoding)
            pile = _unlabelled(source, service) if source.path else []
            app = rst.serve.app(service, token, (host, *hosts), pile)
            config = uvicorn.Config(
                app, log_level="warning", access_log=False, proxy_headers=False, ws="none"
            )
            config.timeout_graceful_shutdown = 5
            listener.listen(config.backlog)
            address = f"[{host}]" if ":" in host else host
            printing.note(f"Serving {model_path} at http://{address}:{listener.getsockname()[1]}")
            _run(uvicorn.Server(config), listener)
        finally:
            with signals.held():
                service.close()


def _run(server: Any, listener: socket.socket) -> None:
    gc.freeze()  # or else each full collection would stall the answers
    sys.setswitchinterval(1e-4)  # so that background threads soon give way
    try:
        server.run([listener])
    except signals.Stopped:  # uvicorn raises the signal again, once it has stopped
        printing.note("Stopping.")


def _bound(host: str, port: int) -> socket.socket:
    """A port in use is refused before any work. Nobody can connect until it listens."""
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise ValueError(f"port {port} of {host}: {error.strerror}; choose another") from None
    return listener


def _unlabelled(source: inputs.Input, service: "rst.serve.Predictor") -> list[dict[str, Any]]:
    from river_shorttext.cli.examples import LabelledFile
    from river_shorttext.serve.form import LONGEST_TEXT

    view, names = service.pupil.view, service.pupil.form.names
    rows = LabelledFile(source, view, True).unlabelled()[1]
    values = (list(row.values()) if isinstance(row, dict) else [row] for row in rows.inputs())
    cut = ([it[:LONGEST_TEXT] if isinstance(it, str) else it for it in row] for row in values)
    if not (records := [dict(zip(names, row, strict=True)) for row in cut]):
        raise ValueError(f"{source.path}: it has no row without a label")
    return records


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        printing.note(record.getMessage())
