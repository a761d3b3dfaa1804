"""Checks that the top-level modules of each crate have no import cycles."""

import graphlib
import re
from pathlib import Path

import pytest

CRATES = Path(__file__).parents[2] / "crates"
TOKEN = re.compile(r"\w+|::|\S")


def code_of(path):
    """Returns the text of a source file, without its comments, strings and unit tests."""
    text = path.read_text(encoding="utf-8").split("#[cfg(test)]")[0]
    return re.sub(r"""//.*|r#"(?s:.*?)"#|'\\?"'|"(?:[^"\\]|\\(?s:.))*\"""", "", text)


def first_names(text):
    """Yields the first name of each path in `text`, which starts with a name or `{a::b, c}`."""
    tokens = (found[0] for found in TOKEN.finditer(text))
    previous = next(tokens)
    if previous != "{":
        yield previous
        return
    depth = 1
    for token in tokens:
        if depth == 1 and previous in "{," and token != "}":
            yield token
        depth += {"{": 1, "}": -1}.get(token, 0)
        previous = token
        if depth == 0:
            return


def module_of_each_name(source):
    """Maps each module of a crate, and each name that its root re-exports, to that module."""
    root = code_of(source / "lib.rs")
    modules = {name: name for name in re.findall(r"\bmod (\w+);", root)}
    exported = {
        name: module
        for module, names in re.findall(r"\buse (?:self::|crate::)?(\w+)::([^;]+);", root)
        if module in modules
        for name in re.findall(r"\w+(?!\w|::)", names)
    }
    return exported | modules


def imports_of_each_module(source):
    module_of = module_of_each_name(source)
    imports = {}
    for path in source.rglob("*.rs"):
        parts = [part for part in path.relative_to(source).with_suffix("").parts if part != "mod"]
        if parts[0] in ("lib", "main"):
            continue
        text = code_of(path)
        for root in re.finditer(rf"\b(?<!::)(?:crate::|{'super::' * len(parts)})", text):
            used = {module_of.get(name) for name in first_names(text[root.end() :])}
            imports.setdefault(parts[0], set()).update(used - {None, parts[0]})
    return imports


@pytest.mark.parametrize("crate", sorted(path.name for path in CRATES.iterdir()))
def test_modules_have_no_import_cycle(crate):
    imports = imports_of_each_module(CRATES / crate / "src")
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])), pytrace=False)
