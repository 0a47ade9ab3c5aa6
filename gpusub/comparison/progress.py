"""Show how far a comparison is, and the time left."""

from collections.abc import Generator, Sequence
from time import perf_counter
from typing import TypeVar

from gpusub.printing import printable

Step = TypeVar("Step")


def tracked(
    steps: Sequence[Step], costs: Sequence[float], shown: bool | None
) -> Generator[Step, None, None]:
    """Yield the steps. None shows a bar only on a terminal, and True else prints a line a step."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console, started, done = Console(stderr=True), perf_counter(), 0.0
    has_bar = shown is not False and (console.is_terminal or console.is_jupyter)
    parts = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*parts, console=console, transient=True, disable=not has_bar) as bar:
        task = bar.add_task("", total=sum(costs))
        for number, (step, cost) in enumerate(zip(steps, costs, strict=True), 1):
            text = f"{number}/{len(steps)} {printable(step)}"
            if done:
                left = (perf_counter() - started) * (sum(costs) / done - 1)
                text += f", about {max(1, left):.0f} s left"
            bar.update(task, description=text, completed=done)
            if shown and not has_bar:
                console.out(text, highlight=False)
            yield step
            done += cost
