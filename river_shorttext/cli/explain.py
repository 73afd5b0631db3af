import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from river_shorttext.cli import models, options, printing

if TYPE_CHECKING:
    from river_shorttext.models.protocol import ModelView

_FACTS = "text", "label", "probability", "rival", "score", "encoder", "prior", "relabelling"


@options.command
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@options.model("The saved model.")
@click.option("--text", multiple=True, metavar="NAME=TEXT", help="A field of the record.")
@click.option("--metadata", multiple=True, metavar="NAME=VALUE", help="A value of the record.")
@options.as_json
def explain(
    texts: tuple[str, ...],
    model_path: Path,
    text: tuple[str, ...],
    metadata: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show which words of each TEXT speak for its label.

    Positive weights are for the answer, and negative ones for the runner-up. With - as TEXT, each
    line of standard input is explained. For a model of records, TEXT is the first field or a JSON
    object, and --text and --metadata give the rest.
    """
    from river_shorttext.datasets import Table

    if not (texts or text or metadata):
        raise click.UsageError("give a TEXT to explain")
    view = models.load(model_path, trained=True)
    fields, columns = view.columns
    given = _named("--text", text, fields) | _named("--metadata", metadata, columns)

    def show(batch: list[str]) -> None:
        for line in batch:
            if (found := view.explain(_input(view, line, given))) is None:
                raise ValueError(
                    f"{model_path} holds {view.model}, whose features are not all words"
                )
            if as_json:
                facts = {name: getattr(found, name) for name in _FACTS}
                facts["words"] = [word._asdict() for word in found.words]
                if found.fields:
                    facts["fields"] = [field._asdict() for field in found.fields]
                    facts["metadata"] = [value._asdict() for value in found.metadata]
                printing.as_json(facts)
            else:
                printing.line(
                    found.text.replace("\n", " ") if found.fields else found.text, bold=True
                )
                click.echo(f"{found}\n")

    with models.working():
        if texts != ("-",):
            show(list(texts or [""]))
            return
        with Table("-", format="lines") as table:
            for batch in table:
                show(table.texts(batch))


def _named(option: str, pairs: tuple[str, ...], names: list[Any]) -> dict[Any, str]:
    known, values = {str(name): name for name in names}, {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or name not in known:
            raise click.UsageError(f"{option} takes NAME=VALUE, with a NAME among {list(known)}")
        values[known[name]] = value
    return values


def _input(view: "ModelView", line: str, given: dict[Any, str]) -> Any:
    if sum(map(len, view.columns)) > 1:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line), dict):
                return record | given
    [x] = view.inputs_for([line])
    return x | given if given else x
