from typing import Any

import click

from tonebox.cli import options


@click.command("audiogram")
@click.option(
    "--procedure",
    type=click.Choice(["bayes", "hughson-westlake", "manual"]),
    help="Bayes, the default, needs under half the tones of Hughson-Westlake.",
)
@click.option(
    "--frequency",
    "frequencies_hz",
    type=float,
    multiple=True,
    metavar="HZ",
    help="Repeat it for each frequency. Without it, 250 to 8000 Hz.",
)
@click.option("--ear", "ears", type=click.Choice(["right", "left", "both"]), help="Without it, both.")
@click.option("--signal", type=click.Choice(["tone", "pulsed", "warble"]), help="Without it, a steady tone.")
@click.option(
    "--max-level", "max_level_db_hl", type=float, metavar="DB_HL", help="Stay below what the box can play."
)
@options.running_options
def command(frequencies_hz: tuple[float, ...], **settings: Any) -> None:
    """Measure hearing thresholds by air conduction.

    \b
    With --procedure manual, type (ear, Hz, dB HL):
      r 1000 30       present a tone; add a masker level, or `auto`
      mark r 1000 30  mark a threshold; `unmark r 1000` removes it
      nr l 8000 90    mark no response
      finish
    """
    from tonebox.cli.operate import run_test

    run_test("audiogram", frequencies_hz=list(frequencies_hz) or None, **settings)
