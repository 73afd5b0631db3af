import contextlib
from pathlib import Path
from typing import Any

import click

import river_shorttext as rst
from river_shorttext.cli import inputs, models, options, printing


@options.command
@options.labelled_texts
@options.model("Train the best model on FILE and save it here.", required=False)
@click.option("--overwrite", is_flag=True, help="Let --model replace an existing file.")
@options.new_tunable_model
@click.option(
    "--method",
    type=click.Choice(["bso", "im-bso", "qga"]),
    default="bso",
    help="A swarm, the swarm with beetle antennae, or a quantum genetic search.",
)
@click.option("--budget", type=click.IntRange(min=2), default=100, help="Candidates to score.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Fixes the result.")
@options.chunk_size
@options.delay
@options.workers
@options.as_json
def tune(
    source: inputs.Input,
    model_path: Path | None,
    overwrite: bool,
    new_model: models.NewModel,
    workers: models.Workers,
    as_json: bool,
    **search: Any,
) -> None:
    """Search a pipeline's parameters for the best accuracy on FILE.

    FILE is held in memory. The default model of the other commands has nothing to tune.
    """
    from river_shorttext.cli.examples import LabelledFile

    if model_path is not None:
        inputs.check_output(model_path, input=source.file)
    with models.locked(model_path) if model_path else contextlib.nullcontext(), models.working():
        if model_path is not None and model_path.exists() and not overwrite:
            raise ValueError(f"{model_path} exists; choose another path, or add --overwrite")
        view = models.view_of(new_model.build(source))
        examples = LabelledFile(source, view)
        rows, space = list(examples), _space(new_model.pipeline)
        result = rst.tuning.tune(
            view.model, space, rows, workers=workers.count, address=workers.address, **search
        )
        if as_json:
            found = {
                "candidates": len(result.history),
                "default_score": result.history[0].score,
                "best_score": result.best_score,
                "best_params": result.best_params,
            }
            printing.as_json({"rows": len(rows)} | examples.facts() | found)
        else:
            _print_summary(result, len(rows))
            examples.print_facts()
        if result.interrupted:
            interruption = KeyboardInterrupt()
            interruption.add_note("that is the best so far, and no model was saved")
            raise interruption
        if model_path is not None:
            texts, labels = zip(*rows, strict=True)
            models.view_of(result.best_model).learner.learn_many(texts, labels)
            models.keep_name_of_text(models.view_of(result.best_model), source)
            rst.save(result.best_model, model_path)
            printing.note(f"Saved the best model, trained on every row, to {model_path}.")


def _space(pipeline: str) -> dict[str, Any]:
    from river_shorttext.tuning import Choice, Integer, LogUniform

    ngrams = {"Ngrams": {"words": Integer(1, 2), "chars": Choice([0, 4])}}
    if pipeline == "bayes":
        bayes = {"alpha": LogUniform(0.01, 10), "complement": Choice([False, True])}
        return ngrams | {"WeightedNB": bayes}
    ftrl = {
        "alpha": LogUniform(0.01, 2),
        "beta": LogUniform(0.01, 2),
        "l1": LogUniform(1e-4, 1),
        "l2": LogUniform(1e-3, 10),
        "loss": Choice(["log", "squared_hinge"]),
    }
    return ngrams | {"FTRLOneVsRest": ftrl}


def _print_summary(result: "rst.tuning.Result[Any]", rows: int) -> None:
    tried = printing.counted(len(result.history), "candidate")
    printing.line(f"{result.best_model}: {tried} on {printing.counted(rows, 'row')}")
    printing.line()
    printing.line(f"  Default accuracy  {result.history[0].score:.2%}")
    printing.line(f"  Best accuracy     {result.best_score:.2%}", bold=True)
    printing.line()
    for step, parameters in result.best_params.items():
        for name, value in parameters.items():
            shown = f"{value:.4g}" if isinstance(value, float) else value
            printing.line(f"  {step}.{name} = {shown}")
    if not result.best_params:
        printing.line("  Nothing beat the defaults.")
