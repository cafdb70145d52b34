"""Writes a new plugin package."""

import re
import shutil
import tempfile
from pathlib import Path
from string import Template

from metricforge.errors import MetricForgeError

TEMPLATES = Path(__file__).parent / "templates"


def write_plugin(name: str, parent: Path = Path()) -> Path:
    """The new folder, which appears whole or not at all."""
    from metricforge.plugin.registry import load_registry

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or len(name) > 60:
        raise MetricForgeError(
            f"{name!r} cannot name a plugin. Use letters, digits and single hyphens or "
            "underscores, starting with a letter."
        )
    short = name.lower().replace("-", "_").removeprefix("metricforge_")
    package, folder = f"metricforge_{short}", parent / name
    if short in ("metrics", "scorecards", "builtin", *load_registry().cards):
        raise MetricForgeError(f"The name {short!r} is taken by an installed plugin or card.")
    if folder.exists():
        raise MetricForgeError(f"{folder} exists already. Choose another name, or move it.")
    files = {
        "pyproject.toml": "pyproject.txt",
        "README.md": "readme.txt",
        f"{package}/__init__.py": "module.txt",
        f"{package}/{short}.toml": "card.txt",
        f"tests/test_{short}.py": "tests.txt",
    }
    words = {"name": short, "package": package, "project": package.replace("_", "-")}
    try:
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            draft = Path(scratch) / name
            for target, template in files.items():
                text = Template((TEMPLATES / template).read_text("utf-8")).substitute(words)
                (draft / target).parent.mkdir(parents=True, exist_ok=True)
                (draft / target).write_text(text, "utf-8")
            shutil.move(draft, folder)
    except OSError as error:
        raise MetricForgeError(f"Cannot write {folder}: {error.strerror}.") from None
    return folder
