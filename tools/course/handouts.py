"""Sheets, exams and the other handouts: problems with points, and their solutions."""

import ast
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.util import logging, texescape
from sphinx.util.docutils import SphinxDirective, SphinxRole

from tools.course import OUTPUT, SOURCES, STUDENT, latex, notebooks, settings, variants
from tools.course.directives import look_up
from tools.course.running import BOOK, build_document
from tools.course.trees import box, first, remove_class, with_class

logger = logging.getLogger(__name__)

SHEETS, SOLUTIONS, EXAM = STUDENT / "sheets", OUTPUT / "solutions", OUTPUT / "exam"
SPECIMEN = "Specimen: made with the public seed, so anyone can build its solutions. Not for marks."
#: Of an exam's time, the part that is left for reading and checking.
SPARE_MINUTES = 10


def build_sheet(source: Path) -> None:
    name = f"sheet-{source.stem}"
    due = {str(number): f"Due {date}" for number, date in settings.load().due.items()}
    note = due.get(source.stem, "")
    _build(source, SOLUTIONS / f"{name}-solutions.pdf", solutions=True)
    sheet = _build(source, SHEETS / f"{name}.pdf", note=note)
    remark = ". ".join(filter(None, [note, SPECIMEN * sheet["specimen"]]))
    starter, completed = SHEETS / f"{name}.ipynb", SOLUTIONS / f"{name}-completed.ipynb"
    notebooks.write_pair(sheet, source, remark, starter, completed)


def build_exam(source: Path) -> None:
    """The exam, and a resit if there is a pool to draw another paper from."""
    notebooks.run_checks(source, required=True)
    for sitting, name in enumerate([source.stem, "resit"]):
        _build(source, EXAM / f"{name}-solutions.pdf", solutions=True, sitting=sitting)
        exam = _build(source, EXAM / f"{name}.pdf", sitting=sitting)
        if not with_class(exam, "fresh"):
            break


def build_oral(source: Path) -> None:
    notebooks.run_checks(source, required=False)
    _build(source, EXAM / f"{source.stem}.pdf", solutions=True)


def build_for_students(source: Path) -> None:
    _build(source, SHEETS / f"{source.stem}.pdf")


def _build(
    source: Path, pdf: Path, solutions: bool = False, sitting: int = 0, note: str = ""
) -> nodes.document:
    tex, course = f"{pdf.stem}.tex", settings.load()
    title = rf"\handouttitle{{{_escape(course.name)}}}{{{_escape(course.byline)}}}"
    app = build_document(
        source,
        pdf.stem,
        "latex",
        extensions=[__name__, "tools.course.latex"],
        show_solutions=solutions,
        sitting=sitting,
        handout_note="With solutions" if solutions else note,
        latex_documents=[(source.stem, tex, "", BOOK["author"], "howto")],
        **latex.settings("handout.tex", maketitle=title, tableofcontents="", figure_align="H"),
    )
    latex.typeset(Path(app.outdir, tex), pdf)
    return app.env.get_doctree(source.stem)


def _escape(text: str) -> str:
    texescape.init()
    return texescape.escape(text, "xelatex")


def _points(text: str) -> float:
    """A positive number, such as 2 or 1.5."""
    if not re.fullmatch(r"\d+(\.\d+)?", text or "") or not float(text):
        raise ValueError(f"points must be a positive number such as 2 or 1.5, not {text!r}")
    return float(text)


def _points_text(points: float) -> str:
    return f"{points:g} point{'' if points == 1 else 's'}"


def _add_remark(problem: nodes.Element, remark: str) -> None:
    """To the heading, before the points."""
    heading = first(problem, nodes.paragraph)
    position = len(heading) - bool(problem["points"])
    heading.insert(position, latex.raw(rf"\problemorigin{{{remark}}}"))


def _drop_answer_keys(solution: nodes.Element) -> None:
    """They serve the verdicts of the book's notebooks, and tell a tutor nothing."""
    for cell in with_class(solution, "cell")[-1:]:
        # A last cell that prints nothing only prepares its key.
        if "answer_key(" in cell.astext() and not with_class(cell, "cell_output"):
            cell.parent.remove(cell)
    for source in with_class(solution, "cell_input"):
        block = first(source, nodes.literal_block)
        lines = block.astext().splitlines()
        for statement in reversed(ast.parse(block.astext()).body):
            if ast.unparse(statement).startswith("answer_key("):
                del lines[statement.lineno - 1 : statement.end_lineno]
        block.rawsource = "\n".join(lines).strip()
        block[:] = [nodes.Text(block.rawsource)]


class Problem(SphinxDirective):
    """A problem that is written in the source. Without points, it is an oral question."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec: ClassVar = {
        "points": _points,
        "chapters": directives.positive_int_list,
        "practice": directives.flag,
    }

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        title, _ = self.parse_inline(f"({self.arguments[0]})")
        return [self.problem([nodes.Text(" "), *title], self.parse_content_to_nodes())]

    def problem(self, title: list[nodes.Node], body: list[nodes.Node]) -> nodes.container:
        points = self.options.get("points", 0)
        name = f"{'Problem' if points else 'Question'} {self.env.new_serialno('problem') + 1}"
        heading = name + "".join(part.astext() for part in title)
        practice = "practice" in self.options
        if points:
            macro = "practicepoints" if practice else "problempoints"
            title = [*title, latex.raw(rf"\{macro}{{{_points_text(points)}}}")]
        problem = box("problem", name, title, *body)
        problem["points"], problem["name"] = points, name
        if not points:
            problem["classes"].insert(0, "question")
        problem["marked"] = 0 if practice else points
        problem["chapters"] = self.options.get("chapters", [])
        problem["heading"], problem["markdown"] = heading, "\n".join(self.content)
        self.set_source_info(problem)
        return problem


class Exercise(Problem):
    """An exercise of the book, with its solution. The content is added to the task."""

    option_spec: ClassVar = Problem.option_spec | {"no-hint": directives.flag}

    def run(self) -> list[nodes.Node]:
        excerpt = look_up(self.arguments[0], self.get_location())
        if excerpt.node is None or excerpt.solution is None or "points" not in self.options:
            raise self.error("give the label of an exercise that has a solution, and :points:")
        exercise, solution = excerpt.node.deepcopy(), excerpt.solution.deepcopy()
        if "no-hint" in self.options:
            remove_class(exercise, "hint")
        head, *body = exercise.children
        hints = [part for part in body if with_class(part, "hint")]
        task = [part for part in body if part not in hints] + self.parse_content_to_nodes()
        problem = self.problem(first(head, nodes.paragraph)[1:], task + hints)
        problem["label"] = self.arguments[0]
        problem["chapters"] = [int(n) for n in re.findall(r"(\d+)\.", excerpt.cited_as)]
        _add_remark(problem, excerpt.cited_as)
        _drop_answer_keys(solution)
        for code in with_class(solution, "cell")[:1]:
            remark = f"The code continues the notebook {Path(excerpt.page).name}.ipynb."
            code.insert(0, nodes.paragraph("", "", nodes.emphasis(text=remark)))
        for scheme in with_class(problem, "scheme"):
            scheme.parent.remove(scheme)
            solution.append(scheme)
        return [problem, solution]


class Fresh(SphinxDirective):
    """A problem from the pool, with this year's numbers and its solution."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        variant = variants.choose(
            self.arguments[0], variants.seed(), self.config.sitting, settings.load().not_examined
        )
        if variant is None:
            return []
        parsed = self.parse_text_to_nodes(variant.text)
        problem, solution = nodes.container("", *parsed).children[:2]
        assert isinstance(problem, nodes.Element) and isinstance(solution, nodes.Element)
        problem["classes"].append("fresh")
        problem["chapters"], problem["minutes"] = variant.chapters, variant.minutes
        for cell in problem.findall(nodes.comment):
            if cell.get("kind") == "completed":
                solution.append(nodes.literal_block(cell["code"], cell["code"], language="python"))
        return parsed


class Solution(SphinxDirective):
    """The solution of the problem before it, or the marking scheme of an exercise."""

    has_content = True
    KINDS: ClassVar = {
        "solution": ("solution", "Solution"),
        "answer": ("solution", "Model answer"),
        "scheme": ("scheme", "Marking"),
    }

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        return [box(*self.KINDS[self.name], [], *self.parse_content_to_nodes())]


class Code(SphinxDirective):
    """Code that is run and not printed: see tools.course.notebooks."""

    optional_arguments = 1
    has_content = True

    def run(self) -> list[nodes.Node]:
        return [nodes.comment(kind=self.name, code="\n".join(self.content))]


class Verdict(SphinxDirective):
    """An expression on which a student's code must agree with the completed code."""

    has_content = True
    option_spec: ClassVar = {"points": _points, "rtol": float} | dict.fromkeys(
        ["hidden", "answer"], directives.unchanged_required
    )

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        verdict = nodes.comment(kind=self.name, code="\n".join(self.content), rtol=0.001)
        verdict.attributes.update(self.options)
        return [verdict]


class Cover(SphinxDirective):
    """The fields for a candidate's name, and the table of marks. `finish` fills it in."""

    option_spec: ClassVar = {"minutes": directives.positive_int}

    def run(self) -> list[nodes.Node]:
        cover = nodes.container(classes=["cover"], minutes=self.options.get("minutes"))
        self.set_source_info(cover)
        return [cover]


class Attach(SphinxDirective):
    """Another source, on pages of its own at the end. The solutions do without it."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        path = SOURCES / self.arguments[0]
        if not path.is_file():
            raise self.error(f"{path} does not exist")
        if self.config.show_solutions:
            return []
        title, _, text = path.read_text(encoding="utf-8").partition("\n")
        opening = latex.raw(rf"\attachment{{{_escape(title.lstrip('# '))}}}")
        return [opening, *self.parse_text_to_nodes(text)]


class Points(SphinxRole):
    """The points for one part of a task, or for one step of a solution."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        try:
            points = _points(self.text)
        except ValueError as error:
            logger.warning(str(error), location=self.get_location())
            return [], []
        mark = latex.raw(rf"\partpoints{{{_points_text(points)}}}")
        mark["mark"] = points
        return [mark], []


def finish(app: Sphinx, doctree: nodes.document) -> None:
    """Check and add up the points, and withhold the solutions if asked to."""
    problems, fresh = with_class(doctree, "problem"), with_class(doctree, "fresh")
    title, skipped = first(doctree, nodes.title), settings.load().not_examined
    if app.config.sitting:
        title.append(nodes.Text(": resit"))
    for problem in problems:
        _check_marking(problem)
        if set(problem["chapters"]) & set(skipped):
            _add_remark(problem, "not examined")
    for cover in with_class(doctree, "cover"):
        _fill_cover(cover, problems, app.config.show_solutions)
    doctree["specimen"] = bool(fresh) and variants.seed() == variants.SPECIMEN_SEED
    if doctree["specimen"]:
        title.parent.insert(1, latex.raw(rf"\specimen{{{SPECIMEN}}}"))
    if any(problem["points"] for problem in problems):
        total = sum(problem["marked"] for problem in problems)
        summary = f"Total: {_points_text(total)}" if total else "Not marked"
        title.parent.insert(
            1, latex.raw(rf"\handoutsummary{{{_escape(app.config.handout_note)}}}{{{summary}}}")
        )
    if not app.config.show_solutions:
        remove_class(doctree, "solution")


def _fill_cover(cover: nodes.Element, problems: list[nodes.Element], solutions: bool) -> None:
    def row(name: str, values: Sequence[float]) -> str:
        return " & ".join([name, *(f"{value:g}" for value in [*values, sum(values)])])

    minutes = [problem.get("minutes", 0) for problem in problems]
    if cover["minutes"] and sum(minutes) > cover["minutes"] - SPARE_MINUTES:
        message = "the problems take %d minutes, which leaves less than %d of the %d to spare"
        logger.warning(message, sum(minutes), SPARE_MINUTES, cover["minutes"], location=cover)
    rows = [
        " & ".join(["Problem", *map(str, range(1, len(problems) + 1)), "Total"]),
        *([row("Minutes, about", minutes)] if all(minutes) else []),
        row("Points", [problem["marked"] for problem in problems]),
        r"\tallrow Obtained" + " &" * (len(problems) + 1),
    ]
    table = r" \\ \hline ".join(rows)
    fields = "" if solutions else r"\namefields"
    cover.append(latex.raw(rf"{fields}\markstable{{{len(problems) + 1}}}{{{table}}}"))


def _check_marking(problem: nodes.Element) -> None:
    solution = problem.next_node(descend=False, siblings=True)
    if not isinstance(solution, nodes.container) or "solution" not in solution["classes"]:
        logger.warning("a solution must follow %s", problem["name"], location=problem)
        return
    for name, block in {"task": problem, "solution": solution}.items():
        marks = sum(node.get("mark", 0) for node in block.findall(nodes.raw))
        needs_marks = name == "solution" and "label" not in problem
        if (marks or needs_marks) and not math.isclose(marks, problem["points"]):
            message = "%s has %g points, but those in its %s add up to %g"
            logger.warning(
                message, problem["name"], problem["points"], name, marks, location=problem
            )


def setup(app: Sphinx) -> None:
    app.add_config_value("show_solutions", False, "env")
    app.add_config_value("sitting", 0, "env")
    app.add_config_value("handout_note", "", "env")
    app.add_directive("problem", Problem)
    app.add_directive("exercise", Exercise)
    app.add_directive("fresh", Fresh)
    app.add_directive("verdict", Verdict)
    app.add_directive("cover", Cover)
    app.add_directive("attach", Attach)
    for name in Solution.KINDS:
        app.add_directive(name, Solution)
    for name in ("starter", "completed", "code-cell"):
        app.add_directive(name, Code)
    app.add_role("points", Points())
    app.connect("doctree-read", finish, priority=300)
