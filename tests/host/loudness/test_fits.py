import numpy as np
import pytest

from tonebox import loudness
from tonebox.loudness import Trial
from tonebox.loudness.files import read_listeners
from tonebox.loudness.norms import NormalRange, shipped
from tonebox.loudness.paper.catalog import Catalog
from tonebox.loudness.paper.mcpf import Mcpf, fit_mcpf
from tonebox.loudness.trials import levels_and_categories
from tonebox_hil.loudness_models import MODELS
from tonebox_shared.errors import InputError


def drawn(mcpf, levels, seed=0):
    rng = np.random.default_rng(seed)
    chances = mcpf.probabilities(levels)
    return [Trial(1000, x, 5 * rng.choice(11, p=p)) for x, p in zip(levels, chances, strict=True)]


def test_every_entry_is_a_valid_mcpf():
    catalog = shipped().catalog
    assert len(catalog) == pytest.approx(1460, rel=0.05)
    assert (catalog.entries.slopes < 0).all() and (np.diff(catalog.entries.inflections_db_spl) > 0).all()
    chances = catalog.entries.probabilities(np.arange(-40, 141, 10))
    assert chances.min() >= 0.01 - 1e-12 and np.allclose(chances.sum(axis=-1), 1)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_most_likely_entry(rated, seed):
    trials, catalog = rated("sloping", "iso", seed), shipped().catalog
    levels, categories = levels_and_categories(trials)

    def log_likelihood(mcpf):
        return np.log(mcpf.probabilities(levels)[np.arange(len(levels)), ..., categories]).sum(axis=0)

    assert log_likelihood(catalog.search(trials)) > log_likelihood(catalog.entries).max() - 0.05


def test_a_free_fit_recovers_inflections_slopes_and_asymptotes():
    usual = Mcpf.from_boundaries(np.array([-4.0, 20, 35, 48, 60, 70, 78, 85, 91, 97]))
    true = Mcpf(usual.inflections_db_spl, 1.5 * usual.slopes, 0.005)
    fitted = fit_mcpf(drawn(true, np.repeat(np.arange(-15.0, 111, 2.5), 100)))
    assert fitted.inflections_db_spl == pytest.approx(true.inflections_db_spl, abs=1)
    assert fitted.slopes == pytest.approx(true.slopes, rel=0.25)
    assert fitted.lapse == pytest.approx(0.005, rel=0.25)


def test_the_catalog_beats_the_median(rated):
    truth = MODELS["normal"].boundaries_db_spl("right", 1000)
    tests = [rated("normal", "iso", seed) for seed in range(20)]
    median_db, catalog_db = (
        np.sqrt(np.nanmean([(loudness.fit(t, method).boundaries(1000) - truth) ** 2 for t in tests]))
        for method in ("median", "catalog")
    )
    assert catalog_db < min(median_db, 3.7)


def test_the_median_is_nan_where_it_has_no_data():
    ratings = [(10, 0), (20, 5), (22, 5), (90, 5), (40, 10), (70, 25)]
    fit = loudness.fit([Trial(1000, *rating) for rating in ratings], "median")
    assert fit.boundaries(1000)[:2].tolist() == [16, 31] and np.isnan(fit.boundaries(1000)[2:]).all()
    assert np.isnan(fit.boundaries(2000)).all()


@pytest.mark.parametrize(("name", "flagged"), [("normal", 0), ("sloping", 0), ("hyperacusis", 10)])
def test_the_goodness_of_fit_flags_whom_the_catalog_lacks(rated, name, flagged):
    fits = [loudness.fit(rated(name, "iso", seed, frequencies_hz=[4000]), "catalog") for seed in range(10)]
    assert sum("Poor fit" in "".join(fit.warnings) for fit in fits) == flagged


@pytest.mark.parametrize("method", ["catalog", "median", "mcpf"])
def test_careless_ratings_are_flagged(rated, method):
    trials, rng = rated("normal", "iso"), np.random.default_rng(1)

    def warnings(change):
        return "".join(
            loudness.fit([Trial(1000, t.level_db_spl, change(t.cu)) for t in trials], method).warnings
        )

    assert warnings(lambda cu: cu) == ""
    assert "random" in warnings(lambda cu: 5 * rng.integers(11))
    assert "labelled" in warnings(lambda cu: cu + 5 if cu in (10, 20, 30, 40) else cu)
    assert "fewer" in loudness.fit(trials[:5], method).warnings[0]


def test_a_boundary_beyond_the_tones_is_extrapolated(rated):
    fit = loudness.fit(rated("normal", "iso", max_level_db_spl=80), "catalog")
    assert (fit.extrapolated(1000) == (fit.boundaries(1000) > 80)).all() and fit.extrapolated(1000)[-1]


def test_what_a_method_cannot_give_is_refused(rated):
    trials = rated("normal", "iso", ears="both")
    fit = loudness.fit(trials, "catalog")
    assert fit.probabilities(1000, 60, "left").sum() == pytest.approx(1)
    for ask, message in [
        (lambda: fit.boundaries(1000), "name an ear"),
        (lambda: fit.boundaries(2000, "left"), "not tested"),
        (lambda: fit.interval(1000, "left"), "no intervals"),
        (lambda: loudness.fit(trials, "median").probabilities(1000, 60, "left"), "no probabilities"),
        (lambda: loudness.fit([]), "no ratings"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()


def test_a_catalog_spans_two_standard_deviations_of_its_listeners():
    shifts_db = np.linspace(-10, 10, 21)
    catalog = Catalog.build(Mcpf.from_boundaries(np.arange(10, 110, 10) + shifts_db[:, None]), 200)
    thresholds = catalog.entries.inflections_db_spl[:, 0]
    reach_db = 2 * shifts_db.std(ddof=1)
    assert [thresholds.min(), thresholds.max()] == pytest.approx([10 - reach_db, 10 + reach_db], abs=0.2)


def test_the_shipped_norms_are_what_the_command_makes(reference_dir):
    profiles, mcpfs = read_listeners(reference_dir / "data" / "loudness_profiles.csv")
    built = Catalog.build(mcpfs)
    assert np.allclose(built.entries.inflections_db_spl, shipped().catalog.entries.inflections_db_spl)
    assert NormalRange.of(profiles).fields() == shipped().normal.fields()
