"""Repeated-measures analysis of variance of SRTs."""

import functools
import itertools
import math
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import scipy

from tonebox.speech.regression import MOST_CONDITIONS
from tonebox.speech.scores import Scores
from tonebox.speech.tracks import METHODS, TrackResult, default_method, srt
from tonebox_shared.checks import one_of
from tonebox_shared.errors import InputError

UNITS = ("subject", "paper-tracks")
_MOST_FACTORS = 3
_ALPHA = 0.05


@dataclass(frozen=True)
class Effect:
    """`df` and `p` are uncorrected. Mauchly's test is NaN for two levels, or too few subjects.

    `corrected` says that sphericity is rejected or cannot be tested, so `gg_p` is the one to report.
    """

    F: float
    df: tuple[int, int]
    p: float
    mauchly_w: float
    mauchly_p: float
    gg_epsilon: float
    gg_p: float
    corrected: bool
    partial_eta_squared: float


@dataclass(frozen=True)
class Pair:
    """A paired t test of `second` less `first`."""

    first: str
    second: str
    difference_db: float
    t: float
    p: float
    p_bonferroni: float


@dataclass(frozen=True)
class SimpleEffect:
    """One factor, at given levels of others and averaged over the rest."""

    factor: str
    at: dict[str, str]
    means_db: dict[str, float]
    effect: Effect
    pairs: list[Pair]


@dataclass(frozen=True)
class Anova:
    method: str
    n: int
    simulated: bool
    effects: dict[str, Effect]  # interactions are named "a:b"
    means_db: dict[str, dict[str, float]]
    pairs: dict[str, list[Pair]]
    simple_effects: list[SimpleEffect]
    warnings: list[str]

    def fields(self) -> dict[str, Any]:
        return asdict(self)


def anova(
    scores: Scores, factors: list[str] | None = None, *, method: str | None = None, unit: str = "subject"
) -> Anova:
    """Compare SRTs across one to three factors, within subjects.

    factors: by default, the columns whose levels every subject meets.
    method: one of METHODS. By default "last16", or "fit" for scores that come from no adaptive track.
    unit: a subject's tracks are averaged. "paper-tracks" counts them as subjects, which is wrong.
    """
    one_of("unit", unit, UNITS)
    warnings = scores.warnings + ([] if factors else scores.pooling_warnings())
    factors = scores.factors_named(factors) if factors else scores.design_factors
    if not factors:
        why = " ".join(scores.pooling_warnings()) or "Add a column such as `condition`, or name one."
        raise InputError(f"no factor varies within the subjects of {scores.source}. {why.rstrip('.')}")
    if len(factors) > _MOST_FACTORS:
        raise InputError(f"an ANOVA takes up to {_MOST_FACTORS} factors: choose from {', '.join(factors)}")
    levels = {name: scores.factor(name).levels for name in factors}
    if single := [name for name in factors if len(levels[name]) < 2]:
        raise InputError(f"{single[0]} has one level, so there is nothing to compare")
    if math.prod(map(len, levels.values())) > MOST_CONDITIONS:
        raise InputError(f"{', '.join(factors)} make more than {MOST_CONDITIONS} conditions, the limit")
    if len(scores.factor("subject").levels) < 2:
        raise InputError("there is one subject, and an ANOVA needs two or more: use `tonebox speech model`")
    if between := [name for name in factors if scores.between_subjects(name)]:
        raise InputError(
            f"{between[0]} varies only between subjects, and this ANOVA compares within them: use "
            f'`tonebox speech model --terms "snr + {between[0]}"`'
        )
    tracks = srt(scores, factors)
    chosen = one_of("method", method, tuple(METHODS)) if method else default_method(tracks)
    table_db = _table(tracks, levels, chosen, unit)

    if not method and chosen == "fit":
        warnings.append(f"Each SRT comes from a psychometric fit ({tracks[0].notes['last16']}).")
    if noted := [track for track in tracks if chosen in track.notes]:
        lost = sum(math.isnan(track.srt_db[chosen]) for track in noted)
        warnings.append(
            f"{len(noted)} of {len(tracks)} tracks are in doubt, and {lost} are left out "
            f"({noted[0].name}: {noted[0].notes[chosen]}). `tonebox speech srt` lists them."
        )
    if unit != "subject":
        warnings.append("Tracks are counted as subjects, as in the paper, so every p value is too small.")

    axes = range(len(factors))
    subsets = [subset for size in axes for subset in itertools.combinations(axes, size + 1)]
    effects = {":".join(factors[axis] for axis in subset): _effect(table_db, subset) for subset in subsets}
    if still := [name for name, effect in effects.items() if math.isnan(effect.F)]:
        warnings.append(f"Every subject shows the very same effect of {', '.join(still)}, so it has no F.")
    main = [_simple_effects(table_db, levels, axis, ())[0] for axis in axes]
    simple = [
        effect
        for axis, fixed in itertools.product(axes, subsets)
        if axis not in fixed
        for effect in _simple_effects(table_db, levels, axis, fixed)
    ]
    means_db, pairs = {m.factor: m.means_db for m in main}, {m.factor: m.pairs for m in main}
    return Anova(chosen, len(table_db), scores.simulated, effects, means_db, pairs, simple, warnings)


def _table(tracks: list[TrackResult], levels: dict[str, list[str]], method: str, unit: str) -> np.ndarray:
    """Mean SRTs: unit by the levels of each factor."""
    units: dict[str, dict[tuple, list[TrackResult]]] = defaultdict(lambda: defaultdict(list))
    for track in tracks:
        cell, name = tuple(track.levels[factor] for factor in levels), track.subject
        if unit != "subject":
            names = (f"{track.subject} (track {count})" for count in itertools.count(1))
            name = next(name for name in names if not units[name][cell])
        units[name][cell].append(track)
    table_db = []
    for (name, cells), cell in itertools.product(units.items(), itertools.product(*levels.values())):
        srts_db = [track.srt_db[method] for track in cells[cell] if math.isfinite(track.srt_db[method])]
        if not srts_db:
            where = " and ".join(f"{factor} {level}" for factor, level in zip(levels, cell, strict=True))
            why = (
                f"SRT for {where} ({cells[cell][0].notes[method]})" if cells[cell] else f"scores for {where}"
            )
            raise InputError(
                f"missing cell: subject {name} has no {why}. An ANOVA needs every subject in every "
                "condition: leave the subject out, or use `tonebox speech model`"
            )
        table_db.append(sum(srts_db) / len(srts_db))
    return np.reshape(table_db, (len(units), *map(len, levels.values())))


def _effect(table_db: np.ndarray, axes: tuple[int, ...]) -> Effect:
    """The interaction of the factors on `axes`, from orthonormal contrasts."""
    bases = [np.linalg.qr(np.ones((size, 1)), mode="complete")[0] for size in table_db.shape[1:]]
    contrasts = functools.reduce(np.kron, [b[:, 1:] if i in axes else b[:, :1] for i, b in enumerate(bases)])
    values = table_db.reshape(len(table_db), -1) @ contrasts
    (cells, k), n = contrasts.shape, len(values) - 1
    centred = values - values.mean(axis=0)
    products = centred.T @ centred
    explained, error = len(values) * (values.mean(axis=0) ** 2).sum(), np.trace(products)
    if error < 1e-18:  # every subject shows the very same differences
        return Effect(np.nan, (k, k * n), np.nan, np.nan, np.nan, np.nan, np.nan, False, np.nan)
    f, epsilon = explained / error * n, error**2 / (k * (products**2).sum())
    w = mauchly_p = np.nan
    if 1 < k <= n:
        # Box's two-term series, with the number of cells in its second term as R has it.
        log_w = np.linalg.slogdet(products * k / error)[1]
        rho = 1 - (2 * k**2 + k + 2) / (6 * k * n)
        weight = (
            (k + 2) * (k - 1) * (k - 2) * (2 * k**3 + 6 * k**2 + 3 * cells + 2) / (288 * (n * k * rho) ** 2)
        )
        first, second = scipy.special.chdtrc(k * (k + 1) / 2 + np.array([-1, 3]), max(0, -n * rho * log_w))
        w, mauchly_p = math.exp(log_w), min(1.0, float(first + weight * (second - first)))
    p, gg_p = (float(scipy.special.fdtrc(k * e, k * n * e, f)) for e in (1, epsilon))
    corrected, share = k > 1 and not mauchly_p >= _ALPHA, float(explained / (explained + error))
    return Effect(float(f), (k, k * n), p, w, mauchly_p, float(epsilon), gg_p, corrected, share)


def _simple_effects(
    table_db: np.ndarray, levels: dict[str, list[str]], axis: int, fixed: tuple[int, ...]
) -> list[SimpleEffect]:
    factors = list(levels)
    names, kept = levels[factors[axis]], [a + 1 for a in (*fixed, axis)]
    arranged = np.moveaxis(table_db, kept, range(1, len(kept) + 1))
    slices_db = arranged.reshape(
        len(table_db), -1, len(names), math.prod(arranged.shape[len(kept) + 1 :])
    ).mean(3)
    places = itertools.product(*(levels[factors[a]] for a in fixed))
    return [
        SimpleEffect(
            factors[axis],
            {factors[a]: level for a, level in zip(fixed, place, strict=True)},
            dict(zip(names, slice_db.mean(axis=0).tolist(), strict=True)),
            _effect(slice_db, (0,)),
            _pairs(slice_db, names),
        )
        for place, slice_db in zip(places, slices_db.swapaxes(0, 1), strict=True)
    ]


def _pairs(table_db: np.ndarray, names: list[str]) -> list[Pair]:
    first, second = np.triu_indices(len(names), 1)
    differences_db = table_db[:, second] - table_db[:, first]
    mean_db, spread_db = differences_db.mean(axis=0), differences_db.std(axis=0, ddof=1)
    t = mean_db / np.where(spread_db > 1e-9, spread_db, np.nan) * math.sqrt(len(table_db))
    p = 2 * scipy.special.stdtr(len(table_db) - 1, -abs(t))
    rows = np.transpose([mean_db, t, p, np.minimum(1, p * len(p))]).tolist()
    return [Pair(names[a], names[b], *row) for a, b, row in zip(first, second, rows, strict=True)]
