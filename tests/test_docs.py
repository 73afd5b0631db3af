"""The tutorial runs, and the reference is whole. `.ci/site` checks the links."""

import doctest
import inspect
import pkgutil
import re
import typing
from pathlib import Path

import pytest
import yaml

import river_shorttext as rst
from river_shorttext import sklearn

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PERCENTAGE = re.compile(r"(\d+)%")
POINTS = 5  # another processor rounds otherwise, and then picks other texts to label


class NearEnough(doctest.OutputChecker):
    def check_output(self, want, got, flags):
        pairs = zip(PERCENTAGE.findall(want), PERCENTAGE.findall(got), strict=False)
        return PERCENTAGE.sub("%", want) == PERCENTAGE.sub("%", got) and all(
            abs(int(wanted) - int(found)) <= POINTS for wanted, found in pairs
        )


@pytest.mark.slow
@pytest.mark.usefixtures("downloads", "public_data_sets")
def test_the_tutorial_gives_its_outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    examples = doctest.DocTestParser().get_doctest(text, {}, "tutorial", "docs/tutorial.md", 0)
    failed, tried = doctest.DocTestRunner(NearEnough(), verbose=False).run(examples)
    assert tried
    assert not failed


@pytest.fixture(scope="module")
def reference():
    """Each object that has an entry, with the members that the entry shows."""
    text = "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob("api/*.md"))
    entries = []
    for path, block in re.findall(r"^::: (\S+)\n((?: .*\n)*)", text, re.MULTILINE):
        found = pkgutil.resolve_name(path)
        members = (yaml.safe_load(block) or {}).get("options", {}).get("members", [])
        entries.append((found, list(found.__annotations__) if members is True else members))
    return entries


def types_in(hint):
    kind = typing.get_origin(hint) or hint
    if inspect.isclass(kind) and kind.__module__.startswith("river_shorttext"):
        yield kind
    for argument in typing.get_args(hint):
        yield from types_in(argument)


def given_by(thing, members):
    """The annotations of what a function, or a class's members and fields, hand to the caller."""
    fields = getattr(thing, "__annotations__", {}) if inspect.isclass(thing) else {}
    described = re.findall(r"^\w+(?:, \w+)*$", inspect.getdoc(thing) or "", re.MULTILINE)
    shown = {*members, *", ".join(described).split(", ")}
    yield from (hint for name, hint in fields.items() if name in shown)
    for each in thing, *(getattr(thing, name, None) for name in members):
        function = getattr(each, "fget", None) or getattr(each, "func", each)
        if inspect.isroutine(function):
            yield inspect.signature(function, eval_str=True).return_annotation


def test_the_reference_has_every_public_name(reference):
    def names_in(module):
        for name in module.__all__:
            found = getattr(module, name)
            yield from names_in(found) if inspect.ismodule(found) else [(name, found)]

    modules = rst, sklearn
    listed = [thing for thing, _ in reference]
    assert [name for each in modules for name, found in names_in(each) if found not in listed] == []


def test_the_reference_has_every_returned_type(reference):
    returned = {kind for entry in reference for hint in given_by(*entry) for kind in types_in(hint)}
    assert rst.evaluate.ClassFigures in returned
    assert returned - {thing for thing, _ in reference if inspect.isclass(thing)} == set()


def test_the_reference_has_every_method_that_the_manual_calls(reference):
    pages = [page for page in DOCS.glob("*.md") if page.stem != "contributing"]
    text = "\n".join(page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *pages])
    called = set(re.findall(r"[.`]([a-z]+_[a-z_]+)[(`]", text))
    methods = {
        name
        for thing, _ in reference
        for name, member in inspect.getmembers(thing, inspect.isroutine)
        if (getattr(member, "__module__", None) or "").startswith("river_shorttext")
    }
    assert "learn_many" in called & methods
    assert called & methods - {name for _, members in reference for name in members} == set()


def test_the_members_in_the_reference_exist(reference):
    """The site would leave a misspelt one out without a word."""
    assert [
        (thing, name)
        for thing, members in reference
        for name in members
        if not hasattr(thing, name) and f"self.{name}" not in inspect.getsource(thing)
    ] == []


def test_every_page_is_in_the_menu():
    menu = set(re.findall(r"docs/\S+\.md", (ROOT / "mkdocs.yml").read_text(encoding="utf-8")))
    assert menu == {page.relative_to(ROOT).as_posix() for page in DOCS.rglob("*.md")}
