from pathlib import Path

import click

from tonebox.cli.options import INPUT_FILE


@click.command("restore")
@click.argument("file", type=INPUT_FILE)
def command(file: Path) -> None:
    """Replace the records with a backup; the old ones are kept aside."""
    from tonebox.cli.output import say
    from tonebox.records import restore

    kept = restore(file)
    say(f"Restored {file}." + (f" What it replaced is kept in {kept}" if kept else ""))
