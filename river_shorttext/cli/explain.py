from pathlib import Path

import click

from river_shorttext.cli import models, options, printing

_FACTS = "text", "label", "probability", "rival", "score", "prior", "relabelling"


@options.command
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@options.model("The saved model.")
@options.as_json
def explain(texts: tuple[str, ...], model_path: Path, as_json: bool) -> None:
    """Show which words of each TEXT speak for its label.

    Positive weights are for the answer, and negative ones for the runner-up. With - as TEXT, each
    line of standard input is explained.
    """
    from river_shorttext.datasets import Table

    view = models.load(model_path, trained=True)

    def show(batch: list[str]) -> None:
        for x in view.inputs_for(batch):
            if (found := view.explain(x)) is None:
                raise ValueError(
                    f"{model_path} holds {view.model}, whose features are not all words"
                )
            if as_json:
                words = [word._asdict() for word in found.words]
                printing.as_json({name: getattr(found, name) for name in _FACTS} | {"words": words})
            else:
                printing.line(found.text, bold=True)
                click.echo(f"{found}\n")

    with models.working():
        if texts != ("-",):
            show(list(texts))
            return
        with Table("-", format="lines") as table:
            for batch in table:
                show(table.texts(batch))
