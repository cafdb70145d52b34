"""Imports run one way, and the built-in metrics are ordinary plugins."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imports(path):
    """What a module imports from metricforge when it is loaded."""
    nodes = [n for n in ast.parse(path.read_text("utf-8")).body if isinstance(n, ast.ImportFrom)]
    return [n.module for n in nodes if n.module.startswith("metricforge.")]


def test_a_package_imports_only_those_above_it_in_the_architecture_page():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
    level = {name: i for i, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    modules = list((ROOT / "metricforge").glob("*/*.py"))
    assert {path.parent.name for path in modules} == level.keys()
    upward = [
        f"{path.relative_to(ROOT)} imports {module}"
        for path in modules
        for module in imports(path)
        if level.get(module.split(".")[1], -1) > level[path.parent.name]
    ]
    assert upward == []


def test_built_in_metrics_use_only_the_public_api():
    modules = list((ROOT / "plugins/metricforge_metrics").glob("*.py"))
    assert modules
    assert [module for path in modules for module in imports(path)] == []
