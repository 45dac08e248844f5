"""The `tonebox` program: finds the commands, and turns every expected failure into one line."""

import importlib
import os
import pkgutil
import signal
import sqlite3
import sys

import click

from tonebox.cli import commands
from tonebox_shared.errors import InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name}").command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="tonebox")
def tonebox() -> None:
    """An open audiometer. Start with `tonebox demo`, which needs no hardware."""


def main(arguments: list[str] | None = None) -> int:
    # Our matrices are small: more threads only spin, and double the CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Being told to end, or losing the terminal, silences the box and tidies up as Ctrl-C does.
    for ending in signal.Signals:
        if ending.name in ("SIGTERM", "SIGHUP", "SIGBREAK") and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    try:
        return tonebox.main(arguments, "tonebox", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except click.Abort:
        return _fail("interrupted", 130)
    except (InputError, OSError, sqlite3.OperationalError) as error:
        return _fail(str(error), 1)


def _fail(message: str, exit_code: int) -> int:
    print("tonebox:", " ".join(message.split()), file=sys.stderr)
    return exit_code
