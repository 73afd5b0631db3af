"""Two habits of River's docstrings that the site's NumPy parser does not know."""

import itertools
import re

import griffe


class RiverStyle(griffe.Extension):
    def on_object(self, *, obj, **_):
        if obj.docstring is None:
            return
        # A footnote cannot be linked, as each section is rendered by itself.
        obj.docstring.value = re.sub(r" ?\[\^(\d+)\](?!:)", r"<sup>[\1]</sup>", obj.docstring.value)
        for section in obj.docstring.parsed:
            if section.kind.value in ("parameters", "attributes"):
                section.value = list(_joined(section.value))


def _joined(entries):
    """Names that share a description share a line. The signature has their types."""
    for _, group in itertools.groupby(entries, lambda entry: entry.description):
        first, *others = group
        first.name = ", ".join(entry.name for entry in [first, *others])
        first.annotation = first.value = None
        yield first
