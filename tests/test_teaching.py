import json
import re

import numpy as np
import pytest

from rarelogit import Estimate
from rarelogit.teaching import (
    CheckFailed,
    Slider,
    check,
    check_that,
    ellipse,
    explore,
    explorer,
    figure,
    output,
    seed,
    show,
)

WORDS = {"prompt": "Predict.", "caption": "A line.", "alt": "A line that tilts"}


@pytest.fixture
def displayed(monkeypatch):
    bundles = []
    monkeypatch.setattr(output, "display", lambda bundle, **_: bundles.append(bundle))
    monkeypatch.delenv(output.BOOK_VARIABLE, raising=False)
    return bundles


def line(slope, height=0):
    fig, ax = figure(height=2)
    ax.plot([0, 1], [height, height + slope])
    ax.set(ylim=(0, 5))
    return fig


@pytest.mark.parametrize(
    ("inside", "outside", "bound"),
    [
        (Estimate(2.39, 0.1), Estimate(2.41, 0.1), {}),
        (Estimate(1.51, 0.1), Estimate(1.49, 0.1), {"atol": 0.1}),
        (2.19, 2.21, {"rtol": 0.1}),
        ([2, 2.09], [2, 2.11], {"atol": 0.1}),
    ],
)
def test_tolerance_is_four_standard_errors_plus_the_bound(inside, outside, bound):
    check("claim", 2, inside, **bound)
    with pytest.raises(CheckFailed, match="disagrees"):
        check("claim", 2, outside, **bound)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_fails(bad):
    for theory, value, se in [(bad, 1, 1), (1, bad, 1), (1, 1, bad), (bad, bad, 1)]:
        with pytest.raises(CheckFailed):
            check("claim", theory, Estimate(value, se), rtol=0.1)


def test_a_wrong_formula_must_be_rejected_in_some_row():
    estimate = Estimate(np.array([1.0, 2.0]), 0.1)
    check("claim", [1, 2], estimate, rejects={"flat": 1, "divergent": np.inf})
    for wrong in ([1.3, 2.3], np.nan):
        with pytest.raises(CheckFailed, match='cannot reject "close"'):
            check("claim", [1, 2], estimate, rejects={"close": wrong})


def test_checks_that_could_not_fail_are_refused():
    with pytest.raises(TypeError, match="stated bound"):
        check("claim", 1, 1.0)
    with pytest.raises(ValueError, match="no values"):
        check("claim", [], [], atol=1)
    with pytest.raises(ValueError, match="1 names for 2"):
        check("claim", [1, 2], [1, 2], atol=1, rows=["a"])
    for condition in (np.nan, np.array([], dtype=bool), "yes"):
        with pytest.raises(TypeError, match="booleans"):
            check_that("claim", condition)
    with pytest.raises(CheckFailed):
        check_that("claim", [True, False])


def test_rounding_error_does_not_change_the_text(capsys):
    texts = set()
    for noise in (-1e-13, 0, 1e-13):
        check("computed", [0, 1.0625], np.array([1e5 * noise, 1.0625 + noise]), atol=1e-6)
        check("simulated", 0, Estimate(noise, 0.0125))
        texts.add(capsys.readouterr().out)
    (text,) = texts
    assert not re.search(r"(?<!e)-0", text)


def test_seeds_shift_together(monkeypatch):
    monkeypatch.delenv("RARELOGIT_SEED", raising=False)
    assert seed(601) == 601
    monkeypatch.setenv("RARELOGIT_SEED", "1")
    assert seed(601) not in (601, 602, seed(602))


def test_ellipse_holds_its_share_of_the_law():
    cov, centre = [[2, -1], [-1, 1]], (3, 1)
    patch = ellipse(figure()[1], cov, centre, level=0.8)
    points = np.random.default_rng(0).multivariate_normal(centre, cov, 40_000)
    radii = np.linalg.norm(patch.get_patch_transform().inverted().transform(points), axis=1)
    assert np.mean(radii <= 1) == pytest.approx(0.8, abs=0.008)


def test_slider_texts_and_start():
    assert Slider("π₀", [0.1 + 0.2, 0.5], start=0.3, format=".0%").texts == ["30%", "50%"]
    assert Slider("n", [1, 2], format="{} events").texts == ["1 events", "2 events"]
    assert Slider("Correction", ["weights", "offset"], start="offset").start_index == 1
    with pytest.raises(ValueError, match="start=3"):
        Slider("n", [1, 2], start=3)
    with pytest.raises(ValueError, match="print differently"):
        Slider("n", [1.00001, 1.00002])


def test_a_caption_has_a_number_only_if_it_is_given_one(displayed):
    for label in ("fig-first", "Figure 2.1"):
        show(line(1), label, caption="A line.", alt="A rising line")
    captions = [bundle["text/markdown"] for bundle in displayed[1::2]]
    assert captions == ["**Figure.** A line.", "**Figure 2.1.** A line."]
    assert "A rising line" in displayed[0]["text/plain"] and displayed[0]["image/png"]


def test_the_book_gets_a_frame_for_each_setting_last_slider_fastest(displayed, monkeypatch):
    monkeypatch.setenv(output.BOOK_VARIABLE, "1")
    sliders = {"slope": Slider("Slope", [1, 2]), "height": Slider("Height", [0, 1, 2], start=1)}
    explore(line, "fig-line", **WORDS, **sliders)
    frames = json.loads(displayed[0]["text/markdown"].splitlines()[1])["frames"]
    assert len(set(frames)) == 6
    assert frames[1] == output.as_text(output.webp(output.render(line(1, 1))))


def test_a_live_explorer_survives_later_cells(displayed, monkeypatch):
    widgets, make_widget = [], explorer._widget
    monkeypatch.setattr(explorer, "_widget", lambda f: widgets.append(make_widget(f)) or widgets[0])
    notebook = {"line": line, "slopes": [1, 2]}
    exec("def pick(i): return slopes[i]\ndef draw(i): return line(pick(i))", notebook)
    explore(notebook["draw"], "fig-line", **WORDS, i=Slider("Index", [0, 1]))
    notebook["slopes"] = None
    slider, image, _ = widgets[0].children
    before = bytes(image.value)
    slider.index = 1
    assert bytes(image.value) != before


def test_too_many_frames_are_refused():
    with pytest.raises(ValueError, match="give 41"):
        explore(line, "fig-line", **WORDS, slope=Slider("Slope", range(41)))
