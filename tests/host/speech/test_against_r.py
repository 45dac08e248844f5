"""study_one.r.json is written by `python benchmarks/speech.py fixture`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from tonebox import speech

STUDY_ONE = json.loads((Path(__file__).parent / "fixtures/study_one.r.json").read_text())


@pytest.fixture(params=["simulated", "real"])
def reference(request, reference_dir):
    stem = reference_dir / "data" / f"speech_{request.param}"
    return speech.read_scores(stem.with_suffix(".csv")), json.loads(
        stem.with_suffix(".gamlss.json").read_text()
    )


def named_as_in_r(parameter):
    return {
        re.sub(r"[][]", "", name).replace("Intercept", "(Intercept)"): coefficient.estimate
        for name, coefficient in parameter.coefficients.items()
    }


def test_without_subject_effects_everything_matches(reference):
    scores, theirs = reference[0], reference[1]["models"]["fixed"]
    ours = speech.model(scores, "snr + condition", sigma="snr + condition", subject_effects=False)
    assert (ours.deviance, ours.gaic) == approx((theirs["global_deviance"], theirs["aic"]), abs=1e-4)
    for name, parameter in ours.parameters.items():
        assert named_as_in_r(parameter) == approx(theirs["parameters"][name]["coef"], abs=1e-4)
        errors = [coefficient.model_se for coefficient in parameter.coefficients.values()]
        assert errors == approx(list(theirs["parameters"][name]["se_vcov"].values()), rel=0.05)


@pytest.mark.parametrize(
    ("name", "sigma"),
    [
        ("paper_sigma_const", "1"),
        ("paper_sigma_random", "random(subject)"),
        ("random", "snr + condition + random(subject)"),
    ],
)
def test_with_subject_effects_the_curves_match(reference, name, sigma):
    scores, theirs = reference[0], reference[1]["models"][name]
    ours = speech.model(scores, "snr + condition", sigma=sigma).conditions
    assert {label: condition.srt_db for label, condition in ours.items()} == approx(
        theirs["snr_at_50"], abs=0.1
    )
    for point in theirs["fitted"]:
        curve = ours[point["condition"]].curve
        at = curve.snr.index(point["snr"])
        expected = [point[key] for key in ("mean", "p0", "p1")]
        assert [curve.mean[at], curve.p0[at], curve.p1[at]] == approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("unit", "key"), [("subject", "anova_subject_means"), ("paper-tracks", "anova_tracks_as_units")]
)
def test_one_factor_anova(reference_dir, unit, key):
    theirs = json.loads((reference_dir / "data/speech_simulated.gamlss.json").read_text())[key]
    ours = speech.anova(speech.read_scores(reference_dir / "data/speech_simulated.csv"), unit=unit)
    effect = ours.effects["condition"]
    assert (ours.n, *effect.df) == (theirs["n"], theirs["df1"], theirs["df2"])
    assert bool(ours.warnings) == (unit == "paper-tracks")
    for name in ("F", "p", "mauchly_W", "mauchly_p", "gg_epsilon", "gg_p"):
        assert getattr(effect, name.replace("W", "w")) == approx(theirs[name], rel=1e-7, abs=0)
    assert ours.means_db["condition"] == approx(theirs["means"])
    for pair, expected in zip(ours.pairs["condition"], theirs["pairwise"], strict=True):
        assert (-pair.difference_db, -pair.t, pair.p_bonferroni) == approx(
            (expected["diff"], expected["t"], expected["p_bonferroni"])
        )


def test_study_one_without_subject_effects(study_one_file):
    ours = speech.model(speech.read_scores(study_one_file), **STUDY_ONE["formulas"], subject_effects=False)
    assert ours.deviance == approx(STUDY_ONE["deviance"], abs=1e-4)
    for name, parameter in ours.parameters.items():
        assert list(named_as_in_r(parameter).values()) == approx(
            list(STUDY_ONE["coefficients"][name].values()), abs=1e-4
        )


def test_study_one_with_subject_effects(study_one_file):
    ours = speech.model(speech.read_scores(study_one_file), **STUDY_ONE["formulas"])
    for theirs in STUDY_ONE["conditions"]:
        condition = ours.conditions[f"{theirs['gender']} / {theirs['algorithm']}"]
        assert condition.srt_db == approx(theirs["srt_db"], abs=0.1)
        assert np.interp(theirs["snr"], condition.curve.snr, condition.curve.mean) == approx(
            theirs["mean"], abs=0.01
        )


def test_study_one_anova(study_one_file):
    ours = speech.anova(speech.read_scores(study_one_file)).effects
    assert list(ours) == list(STUDY_ONE["anova"])
    for name, figures in STUDY_ONE["anova"].items():
        for figure, value in figures.items():
            assert getattr(ours[name], figure) == approx(value, abs=1e-6)
