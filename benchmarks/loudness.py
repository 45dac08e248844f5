"""CPU time of the catalog search and the loudness commands, and how often the goodness of fit objects.

Run it with:  python benchmarks/loudness.py
"""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from tonebox import loudness
from tonebox.files import write_csv
from tonebox.loudness.norms import shipped
from tonebox.loudness.paper.catalog import Catalog
from tonebox.loudness.settings import PROFILE_FREQUENCIES_HZ
from tonebox.loudness.trials import BOUNDARIES_CU, levels_and_categories
from tonebox_hil.loudness_models import MODELS, LoudnessModel, varied_models
from tonebox_shared.mcpf import at_or_below

RNG = np.random.default_rng(0)
TIMED_COMMAND = (
    "import sys, time; from tonebox.cli.main import main; code = main(sys.argv[1:]);"
    "print(time.process_time(), file=sys.stderr); sys.exit(code)"
)


def rated(model: LoudnessModel | None, procedure: str, **settings: object) -> list[loudness.Trial]:
    """Without a model, the keys are pressed at random."""
    test = loudness.start(procedure, seed=int(RNG.integers(2**32)), **settings)
    while (tone := test.ask()) is not None:
        test.tell(model.rate(**vars(tone), rng=RNG) if model else 5 * RNG.integers(11))
    return test.trials


def plain_search(catalog: Catalog, trials: list[loudness.Trial]) -> int:
    """The paper's equation 6 as it stands, in numpy: two curves of every entry for every trial."""
    levels, categories = levels_and_categories(trials)
    slopes, inflections = catalog.entries.slopes, catalog.entries.inflections_db_spl

    def curve(boundary: np.ndarray) -> np.ndarray:
        index = np.clip(boundary - 1, 0, 9)
        with np.errstate(over="ignore"):
            chance = at_or_below(levels, index + 1, slopes[:, index], inflections[:, index])
        return np.where(boundary == 0, 0, np.where(boundary == 11, 1, chance))

    return int(np.log(np.maximum(curve(categories + 1) - curve(categories), 0.01)).sum(axis=1).argmax())


def time_search(name: str, trials: list[loudness.Trial]) -> None:
    catalog = Catalog(**shipped().catalog.fields())

    def median_ms(work: object, repeat: int = 15) -> float:
        return 1e3 * float(np.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat)))

    first_ms = median_ms(lambda: catalog.search(trials), repeat=1)
    search_ms = median_ms(lambda: catalog.search(trials))
    fit_ms = median_ms(lambda: loudness.fit(trials, "catalog", catalog=catalog))
    plain_ms = median_ms(lambda: plain_search(catalog, trials))
    print(
        f"{name:42} search {search_ms:.1f} ms (first {first_ms:.0f}), whole fit {fit_ms:.1f} ms, "
        f"plain numpy {plain_ms:.0f} ms"
    )


def time_command(name: str, *arguments: object) -> None:
    command = [sys.executable, "-c", TIMED_COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    print(f"{name:42} {float(done.stderr.split()[-1]):.2f} s")


def time_commands(folder: Path) -> None:
    def table(name: str, listeners: int, procedure: str, **settings: object) -> Path:
        people = enumerate(varied_models(listeners, seed=1))
        rows = [
            {"listener": n, **vars(t)} for n, model in people for t in rated(model, procedure, **settings)
        ]
        write_csv(folder / name, rows)
        return folder / name

    report, out = folder / "report.html", folder / "catalog.json"
    profile = table("profile.csv", 1, "bayes", frequencies_hz=PROFILE_FREQUENCIES_HZ)
    time_command("fit, a ten-frequency profile", "loudness", "fit", profile)
    time_command("  with its report", "loudness", "fit", profile, "--report", report)
    for listeners in (40, 400):
        study = table("study.csv", listeners, "fixed")
        for method in ("bayes", "catalog"):
            time_command(
                f"fit {method}, {listeners} fixed-level tests", "loudness", "fit", study, "--method", method
            )
        time_command(f"catalog build, {listeners} fixed-level tests", "catalog", "build", study, "--out", out)
    for listeners in (100, 1000):
        rows = [
            {"listener": n, "frequency_hz": f}
            | {f"cu_{cu}": x for cu, x in zip(BOUNDARIES_CU, model.boundaries_db_spl("left", f), strict=True)}
            for n, model in enumerate(varied_models(listeners, seed=2))
            for f in PROFILE_FREQUENCIES_HZ
        ]
        write_csv(folder / "profiles.csv", rows)
        time_command(
            f"catalog build, {listeners} profiles", "catalog", "build", folder / "profiles.csv", "--out", out
        )
    time_command("simulate, by default", "loudness", "simulate")


if __name__ == "__main__":
    normal = MODELS["normal"]
    time_search("440 fixed-level trials", rated(normal, "fixed", tones=440))
    for count in (440, 4400):
        scattered = [
            loudness.Trial(1000, x, normal.rate("right", 1000, x, RNG)) for x in RNG.uniform(0, 105, count)
        ]
        time_search(f"{count} trials, each at a level of its own", scattered)
    for name, people in [
        *((name, varied_models(100, 3, [name])) for name in MODELS),
        ("random", [None] * 100),
    ]:
        flagged = [
            any("Poor fit" in w for w in loudness.fit(rated(p, "iso"), "catalog").warnings) for p in people
        ]
        print(f"{'poor fit after an ISO test, ' + name:42} {np.mean(flagged):.0%}")
    with tempfile.TemporaryDirectory() as scratch:
        time_commands(Path(scratch))
