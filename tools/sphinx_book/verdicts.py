"""Show what `check` prints as a compact verdict, and fold the code that only serves the check.

Only the site does so: the notebooks, the PDFs and the slides show the printed text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape

from bs4 import BeautifulSoup, Tag
from sphinx.application import Sphinx

from rarelogit.teaching.checks import LINE_WIDTH
from tools.sphinx_book.markup import EDIT_PAGE, fragment

PASSED = "Check passed: "
COLUMNS = re.compile(r" +theory +(?:simulation|computed)\b.*")
REJECTS = "  rejects "
#: Nearly every check builds these, so they show nothing new.
PACKAGE_CALL = re.compile(r"\brl\.(?!Estimate\b|Model\b)(\w+)")
IMPORT = re.compile(r"^(?:from|import) ", re.M)
#: A longer cell is a laboratory, and no example to copy.
LESSON_LINES = 15
#: A longer table is folded.
OPEN_ROWS = 8


@dataclass
class Verdict:
    label: str
    columns: list[str] = field(default_factory=list)
    #: Each row holds its name, which may be empty, and then its numbers.
    rows: list[list[str]] = field(default_factory=list)
    rejections: list[str] = field(default_factory=list)


def read_output(printed: str) -> Iterator[Verdict | str]:
    """The verdicts in a cell's output, and the text between them."""
    lines, text = printed.splitlines(), ""
    while lines:
        if lines[0].startswith(PASSED):
            yield from [text] if text.strip() else []
            yield _take_verdict(lines)
            text = ""
        else:
            text += lines.pop(0) + "\n"
    yield from [text] if text.strip() else []


def _take_verdict(lines: list[str]) -> Verdict:
    verdict = Verdict(_take_wrapped(lines, indent=2).removeprefix(PASSED))
    if not lines or not COLUMNS.fullmatch(lines[0]):
        return verdict
    heading = lines.pop(0)
    verdict.columns = heading.split()
    while lines and _is_row(lines[0], heading):
        name, *numbers = f"|{lines.pop(0)}".rsplit(maxsplit=len(verdict.columns))
        verdict.rows.append([name[1:].strip(), *numbers])
    while lines and lines[0].startswith(REJECTS):
        verdict.rejections.append(_take_wrapped(lines, indent=4).removeprefix(REJECTS))
    return verdict


def _is_row(line: str, heading: str) -> bool:
    """A row's numbers end where the names of the columns do."""
    ends = [name.end() for name in re.finditer(r"\S+", heading)]
    aligned = len(line) == len(heading) and all(line[end - 1].isdigit() for end in ends)
    return aligned and line.startswith("  ") and not line.startswith(REJECTS)


def _take_wrapped(lines: list[str], indent: int) -> str:
    """Undo `textwrap`: a line goes on if the next one starts with a word that did not fit."""
    text = last = lines.pop(0)
    while lines and (word := re.match(rf" {{{indent}}}(\S+)", lines[0])):
        if len(last) + 1 + len(word[1]) <= LINE_WIDTH or COLUMNS.fullmatch(lines[0]):
            break
        last = lines.pop(0)
        text += ("" if re.search(r"\w-$", text) else " ") + last.strip()
    return text


def as_html(part: Verdict | str) -> str:
    if isinstance(part, str):
        text = escape(part.strip("\n"))
        return f'<div class="output stream"><div class="highlight"><pre>{text}</pre></div></div>'
    heading = f'<p class="claim"><strong>{PASSED}</strong>{_words(part.label)}</p>'
    rejections = "".join(map(_rejection, part.rejections))
    details = _table(part) + (f"<ul>{rejections}</ul>" if rejections else "")
    return f'<div class="check">{heading}{details and f"<div>{details}</div>"}</div>'


def _rejection(text: str) -> str:
    claim, number, rest = re.split(r'": (-?(?:inf|\d\S*))', text.removeprefix('"'), maxsplit=1)
    return f"<li>Rejects “{_words(claim)}”: {_number(number)}{_words(rest)}</li>"


def _table(verdict: Verdict) -> str:
    if not verdict.rows:
        return ""
    named = any(name for name, *_ in verdict.rows)
    head = "<td></td>" * named + "".join(f'<th scope="col">{c}</th>' for c in verdict.columns)
    body = "".join(
        "<tr>"
        + f'<th scope="row">{_words(name)}</th>' * named
        + "".join(f"<td>{_number(number)}</td>" for number in numbers)
        + "</tr>"
        for name, *numbers in verdict.rows
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    if len(verdict.rows) <= OPEN_ROWS:
        return table
    return f"<details><summary>All {len(verdict.rows)} comparisons</summary>{table}</details>"


def _words(text: str) -> str:
    """Lower and raise the indices in "a_n^2", but leave "class_weight" alone."""
    lowered = re.sub(r"(?<=\w)_([^\W_]|\d+)\b", r"<sub>\1</sub>", escape(text))
    return re.sub(r"\^(-?\d+(?:\.\d+)?|\w)\b", r"<sup>\1</sup>", lowered)


def _number(text: str) -> str:
    powered = re.sub(r"e\+?(-?)0*(\d+)$", r"×10<sup>\1\2</sup>", escape(text))
    return powered.replace("-", "−")


def teaches(code: str, seen: set[str], shows_results: bool) -> bool:
    """Whether the code of a check is worth reading. `seen` holds the `rl.` names shown so far."""
    calls = set(PACKAGE_CALL.findall(code))
    is_recipe = bool(IMPORT.search(code))
    is_analysis = bool(calls) and shows_results
    is_first_use = bool(calls - seen) and len(code.strip().splitlines()) <= LESSON_LINES
    return is_recipe or is_analysis or is_first_use


def show_verdicts(app: Sphinx, page: str, body: BeautifulSoup) -> None:
    seen: set[str] = set()
    for cell in body.select("div.cell"):
        for output in cell.select(".cell_output > .stream"):
            if PASSED in (printed := output.get_text()):
                output.replace_with(fragment("".join(map(as_html, read_output(printed)))))
        code = cell.find(class_="cell_input", recursive=False)
        if not isinstance(code, Tag) or "tag_solution" in cell["class"]:
            continue
        shows_results = bool(cell.select(".cell_output > :not(.check)"))
        is_lesson = "tag_show-input" in cell["class"] or teaches(code.text, seen, shows_results)
        if cell.select(".check") and not is_lesson:
            _fold(app, code)
        else:
            seen.update(PACKAGE_CALL.findall(code.get_text()))


def _fold(app: Sphinx, code: Tag) -> None:
    """As MyST-NB folds a cell that is tagged `hide-input`."""
    (details,) = fragment(
        '<details class="admonition hide above-input"><summary>'
        f'<p class="collapsed admonition-title">{app.config.nb_code_prompt_show}</p>'
        f'<p class="expanded admonition-title">{app.config.nb_code_prompt_hide}</p>'
        "</summary></details>"
    ).select("details")
    code.wrap(details)


def join_folds(app: Sphinx, page: str, body: BeautifulSoup) -> None:
    """A folded cell with no output shares one button with the folded cell after it."""
    for summary in body.select(".cell:not(:has(.cell_output)) + .cell > .above-input > summary"):
        (before,) = summary.find_parents(class_="cell")[0].find_previous_siblings(limit=1)
        if code := before.select(".above-input > .cell_input"):
            summary.insert_after(*code)
            before.decompose()


def setup(app: Sphinx) -> None:
    app.connect(EDIT_PAGE, show_verdicts)
    app.connect(EDIT_PAGE, join_folds)
