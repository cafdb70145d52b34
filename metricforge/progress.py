"""A progress bar on standard error, only on a terminal and only once the work proves long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

PATIENCE_SECONDS = 1.0


@contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each amount of work done."""
    started, done = time.monotonic(), 0
    # Work on other threads is part of what the main thread already shows.
    is_main = threading.current_thread() is threading.main_thread()
    on_terminal = is_main and sys.stderr is not None and sys.stderr.isatty()
    bar: Any = None

    def advance(amount: int) -> None:
        nonlocal done, bar
        done += amount
        if bar is None and on_terminal and time.monotonic() - started > PATIENCE_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            stack.enter_context(bar).add_task(what, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
