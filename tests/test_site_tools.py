"""The parts of the site's extension that need no build: formulas and verdicts."""

import re

import pytest

from rarelogit import Estimate
from rarelogit.teaching import check, check_that
from tools.sphinx_book import line_breaks
from tools.sphinx_book.formulas import as_text, typeset_html
from tools.sphinx_book.markup import fragment
from tools.sphinx_book.typesetter import TexError, glyphs_for, typeset
from tools.sphinx_book.verdicts import Verdict, as_html, join_folds, read_output, teaches

CHAIN = (
    r"P(n_1 = k) + \left( a = b \right) - \frac{a = b}{c} = -e^{-x} + \lVert u - v \rVert^2"
    r" \xrightarrow{d} N(0, 1) + \sum_{i = 1}^n x_i - y_i \le 1 + 2 + 3 + 4 + 5 + 6 + 7 + 8"
)


def widths(html):
    return [float(width) for width in re.findall(r' width="([\d.]+)em"', html)]


def glyphs(html):
    return re.findall(r'href="#(g-[^"]+)"', html)


@pytest.mark.parametrize("display", [False, True])
def test_the_pieces_of_a_formula_make_the_whole(display):
    whole = typeset(CHAIN, display)
    pieces = (line_breaks.display if display else line_breaks.inline)(CHAIN)
    assert glyphs(pieces) == glyphs(whole.svg)
    assert sum(widths(pieces)) == pytest.approx(whole.width, abs=0.02)
    assert max(widths(pieces)) <= line_breaks.WIDEST_DISPLAY < whole.width


def test_a_wide_alignment_gets_a_narrow_form_with_the_same_signs():
    rows = (
        rf"a &= {CHAIN} \\[2pt] &= \begin{{pmatrix}} 1 & 2 \\ 3 & 4 \end{{pmatrix}} && \text{{so}}"
    )
    wide, narrow = line_breaks.display(rows).split('class="narrow"')
    assert glyphs(narrow) == glyphs(wide)
    assert max(widths(narrow)) <= line_breaks.WIDEST_DISPLAY


def test_a_formula_has_mathml_and_glyphs_and_its_text_stays_text():
    html = typeset_html(r'<span class="math">a &lt; \text{&lt;b&gt;}</span>')
    assert "<mi>a</mi><mo>&lt;</mo>" in html and "<b>" not in html
    assert all(f'id="{name}" d="M' in glyphs_for(html) for name in glyphs(html))


@pytest.mark.parametrize("tex", [r"\nonsense", r"\frac{1}{", r"a \tag{1}"])
def test_what_cannot_be_typeset_is_an_error(tex):
    with pytest.raises(TexError):
        typeset(tex, True)


def test_a_formula_as_plain_text():
    tex = r"\sqrt{n_1}\, \frac{a + b}{\pi_0} \to e^{\beta^\top x}"
    assert as_text(tex, False) == "√n₁ (a + b)/π₀ → e^(βᵀx)"


def test_verdicts_are_read_back_from_what_checks_print(capsys):
    long = "a well-known claim that goes on " * 4 + "<i>"
    print("before")
    estimate = Estimate([1.0, -2000.0], 0.1)
    check(long, [1, -2000], estimate, rows=["k = 1", "n = 2"], rejects={long: 5})
    check("bounded", 1, 1.0, atol=1e-6)
    check_that("short", True)
    print("  after")
    before, simulated, bounded, short, after = read_output(capsys.readouterr().out)
    assert (before, short, after) == ("before\n", Verdict("short"), "  after\n")
    assert (simulated.label, simulated.columns) == (long, ["theory", "simulation", "s.e."])
    assert simulated.rows[1] == ["n = 2", "-2,000.00", "-2,000.00", "0.10"]
    assert simulated.rejections == [f'"{long}": 5.00 (n = 2) is 20,050 s.e. away']
    assert bounded.rows == [["", "1", "1", "1e-06"]]
    assert "1×10<sup>−6</sup>" in as_html(bounded) and "<i>" not in as_html(simulated)
    assert "Rejects “a well-known" in as_html(simulated)


def test_folded_cells_share_a_button_up_to_the_next_output():
    cell = (
        '<div class="cell"><details class="above-input"><summary></summary>'
        '<div class="cell_input">{}</div></details>{}</div>'
    ).format
    output = '<div class="cell_output"></div>'
    body = fragment(cell("a", "") + cell("b", "") + cell("c", output) + cell("d", ""))
    join_folds(None, "page", body)
    assert [fold.text for fold in body.select("details")] == ["abc", "d"]


def test_a_rejected_claim_is_quoted_and_its_number_typeset():
    verdict = Verdict("mean", rejections=['"no bias": -2e-05 (cases: mean) is 9 s.e. away'])
    assert "“no bias”: −2×10<sup>−5</sup> (cases: mean) is 9 s.e. away" in as_html(verdict)


@pytest.mark.parametrize(
    ("code", "shows_results", "visible"),
    [
        ("rl.choose_pi0(model)", False, True),
        ("rl.choose_pi0(model)\n" * 30, False, False),
        ("from sklearn import svm", False, True),
        ("rl.fit(x, y)", False, False),
        ("rl.fit(x, y)", True, True),
        ("rl.Estimate.mean(x)", True, False),
    ],
)
def test_code_that_teaches_the_package_stays_visible(code, shows_results, visible):
    assert teaches(code, {"fit"}, shows_results) == visible
