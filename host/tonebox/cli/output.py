"""Writing to the terminal. Results go to standard output, and everything else to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from tonebox.files import json_text

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[-+−<>≤≥ ]*[0-9][0-9.,]*(e[-+]?[0-9]+)?( ?%)?")


def printable(value: Any) -> str:
    """Text that cannot steer a terminal; None is empty."""
    return "" if value is None else _CONTROLS.sub("?", str(value))


def _encodable(text: str) -> str:
    """On Windows, redirected output has a code page that lacks many letters."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_text(text: str = "") -> None:
    """A part of the result, on standard output."""
    click.echo(_encodable(printable(text)))


def say(text: str = "") -> None:
    """A remark for the operator, on standard error."""
    click.echo(printable(text), err=True)


def print_json(value: Any) -> None:
    click.echo(json_text(value))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """One line a row, never cut short. Columns of numbers are set to the right."""
    from rich.cells import cell_len

    lines = [[" ".join(printable(cell).split()) for cell in row] for row in [columns, *rows]]
    padded = []
    for cells in zip(*lines, strict=True):
        width = max(map(cell_len, cells))
        numeric = all(_NUMBER.fullmatch(cell) for cell in cells[1:] if cell.strip("-–—"))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        padded.append([gap + cell if numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    header, *body = ("  ".join(row).rstrip() for row in zip(*padded, strict=True))
    if title:
        print_text(title)
    click.echo(_encodable("\n".join([click.style(header, bold=True), *body])))


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar on standard error, if that is a terminal. Gives `update(done, total=None, note="")`."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(printable(description), total=total, note="")

        def update(done: float, total: float | None = None, note: str = "") -> None:
            bar.update(task, completed=done, total=total, note=printable(note))

        yield update
