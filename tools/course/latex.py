"""What all PDFs share: LaTeX's settings, keeping things on the page, and running XeLaTeX."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from tools.course import ASSETS, CourseError
from tools.course.trees import first, with_class

PACKAGES = (
    "texlive-xetex texlive-latex-extra texlive-latex-recommended texlive-fonts-recommended "
    "fonts-texgyre fonts-dejavu-core latexmk"
)
#: One file from each of the packages that bring no program.
NEEDED_FILES = ["tcolorbox.sty", "fontspec.sty", "mathpazo.sty", "texgyrepagella-regular.otf"]
OVERFULL_POINTS = 3
#: A table with longer lines than this gets columns that wrap.
TABLE_CHARACTERS = 70
#: A table with more rows than this may run over the end of a page.
TABLE_ROWS = 8
# Pagella lacks most modifier letters, arrows and mathematical symbols.
SYMBOLS = re.compile("([\u02b0-\u02ff\u1d00-\u1dbf\u2070-\u2bff]+)")


def require_tex() -> None:
    missing = [
        program for program in ("xelatex", "latexmk", "kpsewhich") if not shutil.which(program)
    ]
    missing = missing or [
        name
        for name in NEEDED_FILES
        if subprocess.run(["kpsewhich", name], capture_output=True).returncode
    ]
    if missing:
        raise CourseError(
            f"The PDFs need TeX, and {', '.join(missing)} cannot be found. On Debian or Ubuntu:\n"
            f"  sudo apt-get install --no-install-recommends {PACKAGES}\n"
            "Elsewhere, install the full TeX Live or MacTeX. "
            "The targets `book` and `lecture` need no TeX."
        )


def settings(style: str, **elements: str) -> dict[str, Any]:
    """Sphinx's settings for a PDF. `style` names the file that is read after preamble.tex."""
    shared = {
        "papersize": "a4paper",
        "pointsize": "11pt",
        "passoptionstopackages": r"\PassOptionsToPackage{no-math}{fontspec}",
        "fontpkg": r"\input{fonts.tex}",
        "geometry": r"\usepackage[hmargin=25mm, top=26mm, bottom=26mm]{geometry}",
        "fncychap": "",
        "fvset": r"\fvset{fontsize=\fontsize{7.4}{9.6}\selectfont}",
        "preamble": rf"\input{{preamble.tex}}\input{{{style}}}",
        "makeindex": "",
        "printindex": "",
    }
    return {
        "latex_engine": "xelatex",
        "latex_elements": shared | elements,
        "latex_additional_files": [str(path) for path in sorted(ASSETS.glob("*.tex"))],
        "latex_domain_indices": False,
        "latex_table_style": ["booktabs"],
    }


def typeset(tex: Path, pdf: Path, strict: bool = True) -> None:
    """Run LaTeX. A PDF with flaws is still delivered, so that its author can look at them."""
    run = subprocess.run(
        [
            "latexmk",
            "-norc",
            "-g",
            "-xelatex",
            "-interaction=nonstopmode",
            "-halt-on-error",
            tex.name,
        ],
        cwd=tex.parent,
        env=os.environ | {"max_print_line": "10000"},
        capture_output=True,
    )
    log = tex.with_suffix(".log").read_text(encoding="utf-8", errors="replace")
    if run.returncode:
        error = re.search(r"^!.*(\n.*){0,12}", log, re.MULTILINE)
        raise CourseError(f"LaTeX failed on {tex}:\n{error[0] if error else run.stderr.decode()}")
    pdf.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(tex.with_suffix(".pdf"), pdf)
    if found := flaws(log):
        report = "\n  ".join([f"Flaws in {tex}:", *found])
        if strict:
            raise CourseError(report)
        print(report)


def flaws(log: str) -> list[str]:
    """The lines of a LaTeX log that a reader would notice on the page."""
    overfull = re.finditer(r"^Overfull \\[hv]box \(([\d.]+)pt.*", log, re.MULTILINE)
    others = r"^(?:Missing character|.*Warning: .*(?:undefined on|too large|too wide)).*"
    found = [match[0] for match in overfull if float(match[1]) > OVERFULL_POINTS]
    return list(dict.fromkeys(found + re.findall(others, log, re.MULTILINE)))


def raw(latex: str) -> nodes.raw:
    return nodes.raw("", latex, format="latex")


def prepare(doctree: nodes.document) -> None:
    """Adapt a doctree that has the site's numbers to the page."""
    for display in list(doctree.findall(nodes.math_block)):
        _fit_display(display)
    for figure in list(doctree.findall(nodes.figure)):
        number = raw(rf"\gdef\thefigure{{{figure.get('number', '')}}}")
        figure.parent.insert(figure.parent.index(figure), number)
        # Otherwise a picture of full width is followed by an empty line.
        figure.insert(1, raw(r"\par"))
    for proof in with_class(doctree, "proof"):
        if not isinstance(proof[-1], nodes.paragraph):
            proof.append(nodes.paragraph())
        first(proof[-1], nodes.paragraph).append(raw(r"\proofmark"))
    for table in list(doctree.findall(nodes.table)):
        _wrap_columns(table)
    for text in list(doctree.findall(nodes.Text)):
        _mark_symbols(text)


def _fit_display(display: nodes.math_block) -> None:
    latex = display.astext().strip()
    if display.get("nowrap") or r"\tag" in latex:
        return
    tag = rf"\tag{{{display['number']}}}" if display.get("number") else ""
    if display.get("label"):
        tag += rf"\label{{equation:{display['docname']}:{display['label']}}}"
    room = "3.5em" if tag else "0pt"
    fitted = rf"\begin{{equation*}}\fitdisplay{{{room}}}{{{latex}}}{tag}\end{{equation*}}"
    display[:] = [nodes.Text(fitted)]
    display["nowrap"], display["label"] = True, None


def _wrap_columns(table: nodes.table) -> None:
    columns = zip(*(row.children for row in table.findall(nodes.row)), strict=False)
    lengths = [max(map(_printed_length, column)) for column in columns]
    if sum(lengths) + 3 * len(lengths) > TABLE_CHARACTERS:
        # Less than in proportion, so that short columns keep room for their words.
        widths = [round(10 * (length + 3) ** 0.55) for length in lengths]
        ragged = r">{\raggedright\arraybackslash}"
        spec = "".join(rf"{ragged}\X{{{width}}}{{{sum(widths)}}}" for width in widths)
        table.parent.insert(table.parent.index(table), addnodes.tabular_col_spec(spec=spec))
    if len(list(table.findall(nodes.row))) > TABLE_ROWS:
        table["classes"].append("longtable")


def _printed_length(entry: nodes.Node) -> int:
    return len(re.sub(r"[{}^_]", "", re.sub(r"\\[a-zA-Z]+", "x", entry.astext())))


def _mark_symbols(text: nodes.Text) -> None:
    verbatim = nodes.FixedTextElement | nodes.literal | nodes.math | nodes.raw | nodes.title
    pieces = SYMBOLS.split(text)
    if len(pieces) > 1 and not isinstance(text.parent, verbatim):
        marked = [
            nodes.inline("", piece, classes=["symbol"]) if index % 2 else nodes.Text(piece)
            for index, piece in enumerate(pieces)
        ]
        position = next(i for i, child in enumerate(text.parent.children) if child is text)
        text.parent[position : position + 1] = marked


def setup(app: Sphinx) -> None:
    def prepare_for_latex(app: Sphinx, doctree: nodes.document, docname: str) -> None:
        if app.builder.format == "latex":
            prepare(doctree)

    app.connect("doctree-resolved", prepare_for_latex, priority=800)
