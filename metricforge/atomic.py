"""Writing a file so that readers see the old one or the whole new one."""

import os
import secrets
from pathlib import Path

from metricforge.errors import MetricForgeError


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text beside `path`, then move it into place."""
    if not isinstance(path, str | os.PathLike):
        raise MetricForgeError(f"Cannot write to a {type(path).__name__}. Pass a path, or none.")
    target = Path(path).expanduser()
    try:
        if target.is_char_device() or target.is_fifo():  # a stream cannot be replaced
            target.write_text(text, encoding="utf-8", newline="")
            return
        target = target.resolve()
        draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
        try:
            draft.write_text(text, encoding="utf-8", newline="")
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MetricForgeError(f"Cannot write {path}: {error.strerror}.") from None
