"""The report of one or more rounds."""

from tonebox.pitch import charts, words
from tonebox.pitch.analysis import Analysis, analyse
from tonebox.pitch.answers import Answers
from tonebox.reports import Block, Chart, Facts, Heading, Paragraph, Report, Table
from tonebox_shared.errors import InputError

_TITLE = "Pitch game"
_MOST_LISTED = 20
_METHOD = (
    "A cent is a hundredth of a semitone. Each model has a normal error of mean 0, in Hz or in cents, "
    "with the Jeffreys prior on σ. The Bayes factor compares both as densities in Hz, and uses every answer."
)


def pitch_report(answers: Answers, standalone: bool = False) -> Report:
    """For any number of answers. `standalone` adds the source and notices, which `report_for` would."""
    about = {"Answers from": answers.source} if standalone else {}
    notices = answers.notices if standalone else []
    caption = "Heard against played. A slip beyond the scale sits on its edge."
    if len(answers) > charts.MOST_POINTS:
        caption += " The plots show an even sample of the answers."
    heard = Chart(charts.heard_chart(answers), caption)
    try:
        analysis = analyse(answers)
    except InputError as error:
        return Report(_TITLE, [Paragraph(f"No analysis of {error}."), heard], notices, about)
    findings = words.findings(analysis)
    blocks: list[Block] = [
        _headline(analysis),
        Paragraph(findings["Verdict"]),
        heard,
        Heading("Errors"),
        Chart(
            charts.error_chart(answers),
            "Errors in Hz (left) and in cents (right). The lines are the mean absolute error that each model "
            "expects, slips aside.",
        ),
        *(Paragraph(findings[topic]) for topic in ("Bias", "Timbre", "Octaves") if topic in findings),
        *_slips(analysis),
        Heading("The two models"),
        Paragraph(findings["Spread"]),
        Chart(charts.posterior_chart(analysis), "The posterior of σ in each model, with its 95 % interval."),
    ]
    if "Progress" in findings:
        progress = Chart(charts.progress_chart(analysis), "Each round's typical error; lower is better.")
        blocks += [Heading("Progress"), progress, Paragraph(findings["Progress"])]
    return Report(_TITLE, [*blocks, Paragraph(_METHOD, note=True)], notices + analysis.warnings, about)


def _headline(analysis: Analysis) -> Facts:
    return Facts(
        {
            "Answers": analysis.n,
            "Median error": f"{analysis.median_absolute_error_cents:.0f} cents",
            "Bias": f"{round(analysis.bias_cents.value):+d} cents",
            "Better model": words.favoured(analysis.log10_bayes_factor).capitalize(),
        }
    )


def _slips(analysis: Analysis) -> list[Table]:
    answers, octave_slips = analysis.answers, set(analysis.octave_slips)
    indices = sorted(octave_slips.union(analysis.slips))
    rows = [
        [
            answers.place(index).capitalize(),
            "Octave" if index in octave_slips else "Other",
            f"{answers.tone_hz[index]:.1f}",
            answers.heard_hz[index],
            f"{answers.error_cents[index]:+.0f}",
        ]
        for index in indices[:_MOST_LISTED]
    ]
    caption = f"The first {len(rows)} of {len(indices)} slips." if len(rows) < len(indices) else ""
    return (
        [Table(["Where", "Slip", "Played (Hz)", "Heard (Hz)", "Error (cents)"], rows, caption)]
        if rows
        else []
    )
