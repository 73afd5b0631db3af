import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import river_shorttext as rst
from river_shorttext.cli import models, options, printing

if TYPE_CHECKING:
    from river_shorttext.models import Explanation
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
    """Show which words of each TEXT speak for its label, or for each of its tags.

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
        for x in (_input(view, line, given) for line in batch):
            if isinstance(view.model, rst.ShortTextTagger):
                explained = view.model.explain_one(x)
                _print(explained.shown(), explained.given, as_json)
            elif found := view.explain(x):
                _print([found], None, as_json)
            else:
                raise ValueError(
                    f"{model_path} holds {view.model}, whose features are not all words"
                )

    with models.working():
        if texts != ("-",):
            show(list(texts or [""]))
            return
        with Table("-", format="lines") as table:
            for batch in table:
                show(table.texts(batch))


def _print(explanations: list["Explanation"], tags: list[Any] | None, as_json: bool) -> None:
    """Those of one text. A tagger has one for each of its `tags`, or else for the likeliest."""
    if not as_json:
        first = explanations[0]
        printing.line(first.text.replace("\n", " ") if first.fields else first.text, bold=True)
        if tags == []:
            printing.line("No tag is given. The likeliest:")
        click.echo("".join(f"{found}\n\n" for found in explanations), nl=False)
        return
    for found in explanations:
        facts = {name: getattr(found, name) for name in _FACTS}
        facts["words"] = [word._asdict() for word in found.words]
        if found.fields:
            facts["fields"] = [field._asdict() for field in found.fields]
            facts["metadata"] = [value._asdict() for value in found.metadata]
        printing.as_json(facts if tags is None else facts | {"given": found.label in tags})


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
