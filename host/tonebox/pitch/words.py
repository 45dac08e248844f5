"""An analysis in plain words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tonebox.pitch.analysis import Analysis
    from tonebox.pitch.answers import Answers
    from tonebox.pitch.models import Estimate

# Jeffreys's grades of evidence, by log10 of the Bayes factor.
_GRADES = ((2, "Decisive"), (1.5, "Very strong"), (1, "Strong"), (0.5, "Substantial"))
_MEANINGS = {
    "logarithmic": "errors are steady in cents, so in Hz they grow with the tone",
    "linear": "errors are steady in Hz, so in cents they shrink as the tone rises",
}


def favoured(log10_factor: float) -> str:
    """One of "logarithmic", "linear" and "neither"."""
    if not abs(log10_factor) >= _GRADES[-1][0]:
        return "neither"
    return "logarithmic" if log10_factor > 0 else "linear"


def _odds(log10_factor: float) -> str:
    size = abs(log10_factor)
    return "over a million to 1" if size > 6 else f"{10**size:,.{int(size < 1)}f} to 1"


def verdict(log10_factor: float) -> str:
    figures = f"{_odds(log10_factor)}; log10 Bayes factor {log10_factor:.2f}"
    model = favoured(log10_factor)
    if model == "neither":
        return f"These answers do not tell the two models apart ({figures})."
    grade = next(grade for least, grade in _GRADES if abs(log10_factor) >= least)
    return f"{grade} evidence for the {model} model ({figures}): {_MEANINGS[model]}."


def with_interval(estimate: Estimate, unit: str, sign: str = "") -> str:
    decimals = int(abs(estimate.value) < 100)
    value, low, high = (f"{number:{sign}.{decimals}f}" for number in vars(estimate).values())
    return f"{value} {unit} (95 %: {low} to {high})"


def findings(analysis: Analysis) -> dict[str, str]:
    """A sentence or two for each topic on which the answers have something to say."""
    bias, timbre = analysis.bias_cents, analysis.harmonic_minus_sine_cents
    leaning = ("No clear bias", "Guesses run sharp", "Guesses run flat")[bias.sign]
    apart = ", slips aside" if analysis.slips else ""
    upward = sum(analysis.answers.error_cents[analysis.octave_slips] > 0)
    count = len(analysis.octave_slips)
    sentences = {
        "Verdict": verdict(analysis.log10_bayes_factor),
        "Spread": f"Half of the guesses are within {analysis.median_absolute_error_cents:.0f} cents. "
        f"Sigma is {with_interval(analysis.sigma_cents.estimate(), 'cents')} in the logarithmic model, "
        f"and {with_interval(analysis.sigma_hz.estimate(), 'Hz')} in the linear.",
        "Bias": f"{leaning}: the mean error is {with_interval(bias, 'cents', '+')}{apart}.",
        "Octaves": f"Octave slips: {count} ({upward} up, {count - upward} down)."
        if count
        else "No octave slips.",
    }
    if timbre:
        effect = ("make no clear difference", "are heard higher", "are heard lower")[timbre.sign]
        sentences["Timbre"] = (
            f"Against sines, harmonic tones {effect}: {with_interval(timbre, 'cents', '+')}."
        )
    if len(analysis.rounds) > 1:
        sentences["Progress"] = _progress(analysis)
    return sentences


def _progress(analysis: Analysis) -> str:
    first, last = (analysis.rounds[index].median_absolute_error_cents for index in (0, -1))
    change = f"The median error went from {first:.0f} to {last:.0f} cents over {len(analysis.rounds)} rounds."
    if trend := analysis.trend_cents_per_round:
        direction = ("No clear trend", "Getting worse", "Improving")[trend.sign]
        return f"{change} {direction}: {with_interval(trend, 'cents a round', '+')}."
    return change


def warnings(analysis: Analysis) -> list[str]:
    answers, slips, deciding = analysis.answers, analysis.slips, analysis.deciding_answer
    found = []
    if deciding:
        index, without = deciding
        found.append(
            f"One answer decides the verdict: {_answer(answers, index)}. Check it for a typing slip. "
            f"Without it, {_outcome(without)}."
        )
    if slips and not (deciding and slips == [deciding[0]]):
        without = analysis.log10_bayes_factor_without_slips
        decide = favoured(without) != favoured(analysis.log10_bayes_factor)
        found.append(
            f"{'Slips decide the verdict. ' if decide else ''}Answers far from the rest, as typing or octave "
            f"slips are: {len(slips)}, the first being {_answer(answers, slips[0])}. "
            f"Without them, {_outcome(without)}."
        )
    bias = analysis.bias_cents
    if bias.sign and abs(bias.value) > analysis.median_absolute_error_cents * 0.75:
        found.append(
            "Both models assume no bias, but much of this error is bias, so the verdict may mislead."
        )
    return found


def _answer(answers: Answers, index: int) -> str:
    return f"{answers.place(index)} ({answers.heard_hz[index]:g} Hz for {answers.tone_hz[index]:.1f} Hz)"


def _outcome(log10_factor: float) -> str:
    if math.isnan(log10_factor):
        return "every answer is exact and there is no verdict"
    model = favoured(log10_factor)
    outcome = "neither model is favoured" if model == "neither" else f"the {model} model is favoured"
    return f"{outcome} (log10 Bayes factor {log10_factor:.2f})"
