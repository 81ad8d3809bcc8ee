"""The library as its users see it."""

import ast
import re
import subprocess
import sys
from typing import get_args, get_origin, get_type_hints

import pytest

import memory
from tests.support import ROOT


def test_the_example_in_the_manual_runs_as_a_program(cli):
    page = (ROOT / "docs/developing/architecture.md").read_text(encoding="utf-8")
    [example] = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "Memory.open" in code]
    (cli.folder / "example.py").write_text(example, encoding="utf-8")
    done = subprocess.run([sys.executable, "example.py"], cwd=cli.folder, env=cli.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Ana: The launch moved to 3 March" in done.stdout


def types_in(hint):
    """Yield each class that an annotation names, at any depth."""
    if isinstance(named := get_origin(hint) or hint, type):
        yield named
    for inner in hint if isinstance(hint, list) else get_args(hint):
        yield from types_in(inner)


@pytest.mark.parametrize("method", ["open", "add", "recall", "facts", "consolidate", "forget"])
def test_the_types_that_a_public_method_takes_and_returns_are_exported(method):
    hints = get_type_hints(getattr(memory.Memory, method)).values()
    own = {each for hint in hints for each in types_in(hint) if each.__module__.startswith("memory.")}
    assert own
    assert own <= {getattr(memory, name) for name in memory.__all__}


def test_the_bot_touches_none_of_the_parts_behind_the_operations():
    """import-linter sees imports only, and these are attributes of `Memory`."""
    inner = re.compile(r"memory\.(db|index|writer|recaller|lookup|dreamer|screen)\b")
    used = {
        f"{path.name}: {ast.unparse(node)}"
        for path in (ROOT / "bot").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and inner.search(ast.unparse(node))
    }
    assert used == set()
