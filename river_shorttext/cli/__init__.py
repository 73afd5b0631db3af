"""The `river-shorttext` command. It parses, calls and prints.

Commands import River, Numba and the estimators only when they run, so that `--help` is quick.
"""

import click

from river_shorttext.cli import demo, evaluate, explain, learn, pick, predict, serve, tune
from river_shorttext.cli.errors import OneLineErrors

__all__ = ["main"]


@click.group(
    cls=OneLineErrors,
    commands=[
        demo.demo,
        evaluate.evaluate,
        learn.learn,
        predict.predict,
        pick.pick,
        explain.explain,
        tune.tune,
        serve.serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="river-shorttext")
def main() -> None:
    """Classify short texts, learning from one row after another.

    FILE is CSV, TSV, JSON, Parquet, xlsx or fastText lines, and - is standard input.
    Columns named text and label are found without options.
    """
