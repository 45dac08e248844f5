import pytest

from tonebox import loudness
from tonebox.loudness import Trial
from tonebox.loudness.norms import shipped_normal_range
from tonebox.loudness.report import loudness_report, main_chart
from tonebox.loudness.results import ear_summary, growths
from tonebox.loudness.wording import cells, findings
from tonebox.reports import Chart, figure_svg, report_html


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("normal", "about as well as", ["recruitment", "hyperacusis", "stronger"]),
        ("recruitment", "(recruitment)", ["hyperacusis", "as well as"]),
        ("hyperacusis", "hyperacusis", ["recruitment", "stronger"]),
    ],
)
def test_the_words_name_what_the_listener_has(rated, name, said, unsaid):
    words = findings(growths(loudness.fit(rated(name, "iso")), "right"), shipped_normal_range())
    assert said in words and not any(word in words for word in unsaid)


@pytest.mark.parametrize("method", loudness.METHODS)
def test_an_extrapolation_is_never_a_discomfort_level(rated, method):
    trials = rated("normal", "iso", max_level_db_spl=90)
    slip = Trial(1000, 30, 50)
    fit = loudness.fit([*trials, slip], method)
    summary = ear_summary(fit, "right")
    assert summary["discomfort_db_spl"] == summary["dynamic_range_db"] == {"1000": None}
    assert cells(growths(fit, "right")[0])[2] == "> 90"


def test_a_measured_discomfort_level_is_given(rated):
    trials = rated("hyperacusis", "iso") + [Trial(1000, 85, 50)] * 3
    fit = loudness.fit(trials, "mcpf")
    assert ear_summary(fit, "right")["discomfort_db_spl"]["1000"] == pytest.approx(75, abs=3)
    assert cells(growths(fit, "right")[0])[2].isdigit()


def test_extrapolated_boundaries_are_left_off_the_solid_line(rated):
    fit = loudness.fit(rated("normal", "iso", max_level_db_spl=80))
    dashed, solid = main_chart(fit).axes[0].lines
    assert dashed.get_xdata().max() > 95 and not any(solid.get_xdata() > 80)


def test_a_profile_has_contours_ranges_growth_and_the_mcpf(rated):
    fit = loudness.fit(rated("sloping", "bayes", frequencies_hz=[125, 1000, 4000], ears="both", tones=30))
    report = loudness_report(fit)
    assert sum(isinstance(block, Chart) for block in report.blocks) == 4
    page = report_html(report)
    assert all(text in page for text in ("Equal-loudness", "90 % band", "Dynamic range", "Left ear", "MCPF"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("method", "cu"), [("bayes", 0), ("median", 50), ("mcpf", 25), ("catalog", 0)])
def test_a_single_rating_still_gives_a_report(method, cu):
    page = report_html(loudness_report(loudness.fit([Trial(1000, 65, cu)], method)))
    assert 'class="warning"' in page and ">nan" not in page


def test_there_is_a_chart_before_the_first_answer():
    assert "dB SPL" in figure_svg(main_chart(None))
