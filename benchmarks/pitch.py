"""How often the pitch analysis names the true model, and its speed: `python benchmarks/pitch.py`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import integrate, stats
from timing import command_cpu_s, cpu_s, show

from tonebox.pitch import Answers, analyse

ROUNDS = 5000


def play(model: str, count: int, rng: np.random.Generator) -> Answers:
    """With about the errors of the post's author, and guesses in whole Hz."""
    tones_hz, noise = rng.uniform(131, 494, count), rng.normal(size=count)
    heard_hz = tones_hz + 5.5 * noise if model == "linear" else tones_hz * 2 ** (30 * noise / 1200)
    return Answers(tones_hz, heard_hz.round())


def by_quadrature(answers: Answers) -> float:
    """The post's numerical integration over σ, with the Jacobian put right."""

    def evidence(errors: np.ndarray) -> float:
        centre = np.log(np.sqrt(np.mean(errors**2)))
        peak = stats.norm.logpdf(errors, scale=np.exp(centre)).sum()
        area, _ = integrate.quad(
            lambda log_sigma: np.exp(stats.norm.logpdf(errors, scale=np.exp(log_sigma)).sum() - peak),
            centre - 2,
            centre + 2,
        )
        return peak + np.log(area)

    logarithmic = evidence(np.log(answers.heard_hz / answers.tone_hz)) - np.log(answers.heard_hz).sum()
    return (logarithmic - evidence(answers.error_hz)) / np.log(10)


def verdicts(model: str, rng: np.random.Generator) -> None:
    sign = -1 if model == "linear" else 1
    wins = warned = overturned = silent = 0
    for _ in range(ROUNDS):
        answers = play(model, 50, rng)
        clean = analyse(answers)
        wins += sign * clean.log10_bayes_factor > 0
        warned += bool(clean.warnings)
        heard_hz = answers.heard_hz.copy()
        heard_hz[0] = rng.choice([heard_hz[0] * 10, heard_hz[0] // 10, heard_hz[0] + 100, heard_hz[0] - 100])
        slipped = analyse(Answers(answers.tone_hz, heard_hz))
        if slipped.summary()["favours"] != clean.summary()["favours"]:
            overturned += 1
            silent += not slipped.warnings
    print(
        f"{model}: wins {wins / ROUNDS:.1%} of {ROUNDS} rounds of 50; {warned / ROUNDS:.1%} carry a warning. "
        f"One typing slip changes {overturned} verdicts, {silent} without a warning."
    )


def speed(folder: Path, rng: np.random.Generator) -> None:
    answers = play("logarithmic", 50, rng)
    print(f"log10 BF {analyse(answers).log10_bayes_factor:.8f}, by quadrature {by_quadrature(answers):.8f}")
    show("50 answers, the whole analysis", cpu_s(partial(analyse, answers), 20))
    show("50 answers, the factor alone by quadrature", cpu_s(partial(by_quadrature, answers), 20))
    path = folder / "game.txt"
    for count in (50, 100_000, 900_000):
        answers = play("logarithmic", count, rng)
        pairs = list(zip(answers.tone_hz.tolist(), answers.heard_hz.tolist(), strict=True))
        dialogue = "".join(
            f"{n}>> Played {tone}, you heard {heard}\n" for n, (tone, heard) in enumerate(pairs)
        )
        path.write_text(
            dialogue + "tone,heard\n" + "".join(f"{tone},{heard}\n" for tone, heard in pairs) + "200,None"
        )
        name = f"tonebox pitch analyse, {count:,} rows under their dialogue"
        show(name, command_cpu_s("pitch", "analyse", path, repeats=2))
        show(
            "  with its report",
            command_cpu_s("pitch", "analyse", path, "--report", folder / "r.html", repeats=1),
        )


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    for true_model in ("linear", "logarithmic"):
        verdicts(true_model, generator)
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch), generator)
