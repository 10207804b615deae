"""A reference shows its target in place: by mouse, by keyboard and by touch."""

import json
import re

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

NUMBERED = re.compile(r"^(\([\d.]+\)|(?!Chapter|Section|Step|Lecture|Sheet)[A-Z]\w+ \d+\.\d+)$")
CHAPTER = "08-undersampling"
ASSUMPTION = "#thm-under a[href$='#ass-rare']"


def test_every_reference_has_a_preview(site, page_name):
    page = (site / "chapters" / f"{page_name}.html").read_text(encoding="utf-8")
    script = (site / "_previews" / "chapters" / f"{page_name}.js").read_text(encoding="utf-8")
    targets = json.loads(script[script.index("{") : script.rindex(";")])["targets"]
    # Parsing the links alone is much faster than parsing the page.
    for link in BeautifulSoup("".join(re.findall(r"<a .*?</a>", page)), "html.parser")("a"):
        is_citation = "bibliography.html#id" in link["href"]
        if NUMBERED.match(link.text) or is_citation or link.has_attr("data-preview"):
            assert link.has_attr("data-preview") and link["href"] in targets, link
    assert not any("dropdown" in target for target in targets.values()), "a hint is given away"


@pytest.mark.parametrize("from_disk", [False, True])
def test_hover_shows_each_kind_of_target(visit, from_disk, formula_faults):
    page = visit(CHAPTER, from_disk=from_disk)
    preview = page.locator("#preview")
    for link, content in {
        ASSUMPTION: ".proof .math svg",
        "a[data-preview][href*='.html#equation-']": ".eqno",
        "a[data-preview][href^='#equation-']": ".formula svg",
        "a[data-preview][href^='bibliography']": ".citation",
    }.items():
        page.locator(f"{link}:visible").first.hover()
        expect(preview.locator(content).first).to_be_visible()
        expect(preview).to_be_in_viewport(ratio=1)
        assert page.evaluate(formula_faults) == []
        preview.hover()
        expect(preview).to_be_visible()
        page.mouse.move(0, 0)
        expect(preview).to_be_hidden()


def test_a_figure_is_previewed_with_its_picture(visit, site):
    pages = sorted((site / "chapters").glob("*.html"))
    path = next(p for p in pages if re.search(r'data-preview="" href="[^"]*#fig-', p.read_text()))
    page = visit(path.stem, from_disk=True)
    page.locator("a[data-preview][href*='#fig-']:visible").first.hover()
    assert page.locator("#preview img").evaluate("async i => (await i.decode(), i.naturalWidth)")


def test_focus_shows_it_escape_hides_it_and_enter_follows(visit):
    page = visit(CHAPTER)
    link, preview = page.locator(ASSUMPTION).first, page.locator("#preview")
    link.focus()
    expect(link).to_have_accessible_description(re.compile(link.inner_text()))
    page.keyboard.press("Escape")
    expect(preview).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator("#ass-rare .admonition-title")).to_be_in_viewport()


def test_a_tap_shows_it_and_its_link_leads_on(visit, formula_faults):
    page = visit(CHAPTER, phone=True, from_disk=True)
    link, preview = page.locator(ASSUMPTION).first, page.locator("#preview")
    link.tap()
    expect(preview).to_contain_text(link.inner_text())
    expect(preview).to_be_in_viewport(ratio=1)
    assert page.evaluate(formula_faults) == []
    page.touchscreen.tap(3, 400)
    expect(preview).to_be_hidden()
    link.tap()
    preview.get_by_role("link", name="Go there").tap()
    page.wait_for_url("**#ass-rare")
    expect(page.locator("#ass-rare .admonition-title")).to_be_in_viewport()
