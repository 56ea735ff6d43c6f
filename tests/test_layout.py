import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import hyperbranch

ROOT = Path(hyperbranch.__file__).parent


def module_name(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def imports(path, modules):
    """The package's modules that a file imports anywhere, also in functions and for types."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


@pytest.mark.slow
def test_no_modules_import_each_other_in_a_circle():
    modules = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in ROOT.rglob("*.py")
    }
    del modules["hyperbranch"]  # it holds the version, and imports its names on first use
    graph = {name: modules.keys() & imports(path, modules) for name, path in modules.items()}
    assert "hyperbranch.data.adapters" in graph["hyperbranch.data.graph"]
    assert len([*TopologicalSorter(graph).static_order()]) == len(modules)  # or CycleError
