from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tonebox.cli.options import (
    OUTPUT_FILE,
    json_option,
    port_option,
    report_option,
    running_options,
)

_level_option = click.option("--level", "level_db_hl", type=int, metavar="DB_HL", help="Custom: 0 to 40.")
_frequency_option = click.option(
    "--frequency",
    "frequencies_hz",
    type=int,
    multiple=True,
    metavar="HZ",
    help="Custom: repeat it for each frequency. Without it, 1000, 2000 and 4000.",
)


@click.group("screen", invoke_without_command=True)
@click.option(
    "--protocol",
    type=click.Choice(["child", "adult", "custom"]),
    help="child (20 dB HL, the default), adult (25), or custom: the box's own, unless --level is given.",
)
@_level_option
@_frequency_option
@click.option(
    "--check/--no-check",
    default=None,
    help="The operator's listening check. Without it, the check comes first each day and after three "
    "referrals in a row. Ask for it in a new room.",
)
@running_options
@click.pass_context
def command(
    context: click.Context,
    check: bool | None,
    port: str | None,
    person: str | None,
    resume: int | None,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Screen one person's hearing: pass, refer, or could not test."""
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in context.params):
            raise click.UsageError(f"put the options after `{context.invoked_subcommand}`")
        return
    from tonebox.box import Box
    from tonebox.cli.operate import run_on, show_result
    from tonebox.cli.output import say
    from tonebox.kinds import kind_named
    from tonebox.records import Records
    from tonebox.records.model import checked_id
    from tonebox.screening import box_protocol, current_check
    from tonebox_shared.errors import InputError

    person = None if person is None else checked_id(person)
    with Box(port) as box, Records() as records:
        if (
            settings["protocol"] == "custom"
            and settings["level_db_hl"] is None
            and not settings["frequencies_hz"]
        ):
            if not (custom := box_protocol(box)):
                raise InputError(
                    "the box has no custom protocol: give --level, or see `tonebox screen protocol`"
                )
            settings |= custom.fields()
        resuming_check = resume is not None and records.test(resume).kind == "listening-check"
        last_check = current_check(records, box, settings)
        if resume is None and (check or (check is None and not last_check)):
            room = run_on(box, records, "listening-check", settings)
            if room.status != "finished":
                raise InputError("the listening check was stopped, so nobody was screened")
            failure = kind_named(room.kind).summary(room)["warnings"]
            say(
                "\n".join([*(failure or ["The listening check passed."]), "Now the person to be screened.\n"])
            )
            last_check = current_check(records, box, settings)
        settings["listening_check"] = last_check
        record = run_on(
            box, records, "listening-check" if resuming_check else "screening", settings, person, resume
        )
    show_result(record, report, as_json)


@command.command()
@_level_option
@_frequency_option
@port_option
@json_option
def protocol(
    level_db_hl: int | None, frequencies_hz: tuple[int, ...], port: str | None, as_json: bool
) -> None:
    """Show the custom protocol in the box's menu, or set it with --level."""
    from tonebox.box import Box
    from tonebox.cli.output import print_json, print_text
    from tonebox.screening import box_protocol, set_box_protocol
    from tonebox.screening.protocols import describe
    from tonebox_shared.screening import STANDARD_HZ

    if frequencies_hz and level_db_hl is None:
        raise click.UsageError("give --level too")
    with Box(port) as box:
        if level_db_hl is not None:
            set_box_protocol(box, level_db_hl, frequencies_hz or STANDARD_HZ)
        custom = box_protocol(box)
    if as_json:
        print_json(custom.fields() if custom else {"protocol": None})
    else:
        print_text(f"In the box's menu: {describe(custom)}" if custom else "The box has no custom protocol.")


@command.command()
@click.argument("date", metavar="[YYYY-MM-DD]", required=False)
@click.option("--place", help="Only those screened here.")
@click.option("--csv", "csv_path", type=OUTPUT_FILE, help="Write the referral list here.")
@report_option
@json_option
def day(
    date: str | None, place: str | None, csv_path: Path | None, report: Path | None, as_json: bool
) -> None:
    """Sum up a screening day, with its referral list; by default the latest."""
    from tonebox.cli.output import print_json, print_table, print_text
    from tonebox.files import write_csv
    from tonebox.records import Records
    from tonebox.reports import Table, write_report
    from tonebox.screening import screening_day
    from tonebox.sync import past_day

    with Records() as records:
        screenings = screening_day(records, date and past_day(date), place)
    summary = screenings.summary()
    if report:
        write_report(screenings.report(), report)
    if csv_path:
        shared = {key: summary[key] for key in ("day", "simulated")}
        write_csv(
            csv_path,
            [row | shared for row in summary["referrals"]],
            ["person", "name", "group", "place", "result"],
        )
    if as_json:
        print_json(summary | ({"report": report} if report else {}))
        return
    print_text(
        f"{summary['day']}: {summary['screened']} screened, {summary['passed']} passed, "
        f"{summary['referred']} referred, {summary['could_not_test']} could not be tested"
    )
    for warning in summary["warnings"]:
        print_text(f"! {warning}")
    if isinstance(referrals := screenings.referral_list(), Table):
        print_table(referrals.columns, referrals.cells())
    if report:
        print_text(f"Report: {report}")
