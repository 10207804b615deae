"""Cut the student edition down to the script: the core of each chapter, without its code."""

from docutils import nodes
from sphinx import addnodes
from sphinx.builders.latex.nodes import math_reference
from sphinx.environment import BuildEnvironment

from tools.course import latex, settings, weeks
from tools.course.numbering import number_of
from tools.course.trees import first, remove_class, with_class

APPENDICES = ["chapters/prerequisites", "chapters/bibliography"]
PREFACE = (
    "This script holds the core of the book. The starred sections, the code, the sliders, the "
    "answers to the quick checks and the other appendices are on the book's site, which you reach "
    "from the course's index page. All numbers are those of the site, so some are skipped here, "
    "and a dagger (†) marks what only the site has. Text in typewriter type is what the book's "
    "code printed."
)
HEADING_LINES = 4
#: Not a colour, since the script is printed.
DAGGER = r"\textsuperscript{\textdagger}"


def holds(page: str) -> bool:
    return page in APPENDICES or _chapter(page) is not None


def _chapter(page: str) -> weeks.Chapter | None:
    return next((c for c in weeks.chapters().values() if c.page == f"{page}.html"), None)


def keep_core(page: nodes.Element, env: BuildEnvironment) -> None:
    numbers = env.toc_secnumbers.get(page["docname"], {})
    _name_starred_sections(page)
    for section in list(page.findall(nodes.section)):
        number = numbers.get(f"#{section['ids'][0]}") or ()
        if len(number) == 2:
            _put_before_title(section, rf"\setcounter{{section}}{{{number[1] - 1}}}")
    _drop_code(page)
    _keep_headings_with_outputs(page)
    for explorer in with_class(page, "explorer"):
        # The figure may float away from its prompt.
        figure = first(explorer, nodes.figure)["cited_as"]
        first(explorer, nodes.strong)[:] = [nodes.Text(f"Explore {figure} on the site.")]
    chapter = _chapter(page["docname"])
    if chapter and chapter.number in settings.load().not_examined:
        first(page, nodes.title).append(nodes.Text(" (not\N{NO-BREAK SPACE}examined)"))


def _is_starred(node: nodes.Node) -> bool:
    return isinstance(node, nodes.section) and first(node, nodes.title).astext().endswith("*")


def _name_starred_sections(page: nodes.Element) -> None:
    """Each run of them gives way to a line of their titles, which shows where a proof went."""
    line = None
    within = {id(s) for top in page.findall(_is_starred) for s in top.findall(include_self=False)}
    for section in [s for s in page.findall(nodes.section) if id(s) not in within]:
        if not _is_starred(section):
            line = None
            continue
        if line is None:
            line = nodes.paragraph("", "", latex.raw(DAGGER), nodes.Text("On the site: "))
            note = nodes.container("", line, classes=["elsewhere"])
            section.parent.insert(section.parent.index(section), note)
        else:
            line += nodes.Text(", ")
        line += _quoted(first(section, nodes.title))
        section.parent.remove(section)


def _quoted(title: nodes.Element) -> list[nodes.Node]:
    """A starred title, in quotation marks and without its star."""
    copy = title.deepcopy()
    *_, last = copy.findall(nodes.Text)
    last.parent.replace(last, nodes.Text(last.astext().removesuffix("*")))
    return [nodes.Text("“"), *copy.children, nodes.Text("”")]


def _drop_code(page: nodes.Element) -> None:
    for cell in with_class(page, "tag_parameters"):
        # It invites the reader to change the settings.
        invitation = cell.previous_sibling()
        if isinstance(invitation, nodes.paragraph):
            cell.parent.remove(invitation)
    remove_class(page, "cell_input")
    for code in list(page.findall(nodes.literal_block)):
        if code.get("language") in ("python", "r") and isinstance(code.parent, nodes.section):
            code.parent.remove(code)


def _keep_headings_with_outputs(page: nodes.Element) -> None:
    """Without its code a section may open with an output, before which LaTeX is free to break."""
    for section in list(page.findall(nodes.section)):
        opening = section.next_node(lambda n: isinstance(n, nodes.paragraph | nodes.literal_block))
        if isinstance(opening, nodes.literal_block):
            lines = len(opening.astext().splitlines()) + HEADING_LINES
            _put_before_title(section, rf"\Needspace{{{lines}\baselineskip}}")


def _put_before_title(section: nodes.section, tex: str) -> None:
    """Outside the section it would part a label from its heading, and spoil the space above it."""
    section.insert(0, latex.raw(tex))


def shorten_welcome(welcome: nodes.Element) -> None:
    """What it says about installing and running is of no use on paper."""
    for section in [child for child in welcome.children if isinstance(child, nodes.section)]:
        if any(code.get("language") == "sh" for code in section.findall(nodes.literal_block)):
            welcome.remove(section)
    _drop_code(welcome)
    welcome.insert(1, nodes.paragraph("", "", nodes.emphasis(text=PREFACE)))


def unlink_what_is_gone(script: nodes.document, env: BuildEnvironment) -> None:
    """A reference to something that was cut keeps its words, and gets a dagger."""
    # A page's nodes do not know it as their parent, so we look from above.
    page_of = {id(node): script["docname"] for node in script.findall(nodes.Element)}
    for part in script.findall(addnodes.start_of_file):
        page_of |= {id(node): part["docname"] for node in part.findall(nodes.Element)}
    targets = set()
    for node in script.findall(nodes.Element):
        page = page_of[id(node)]
        names = [*node["ids"], *([node["label"]] if "label" in node else [])]
        targets |= {f"%{page}", *(f"%{page}#{name}" for name in names)}
    for link in list(script.findall(nodes.reference)):
        target = f"%{page_of[id(link)]}#{link['refid']}" if "refid" in link else link["refuri"]
        if target.startswith("%") and target not in targets:
            words = _quoted(link) if link.astext().endswith("*") else link.children
            link.replace_self(nodes.inline("", "", *words, latex.raw(DAGGER)))
    for citation in list(script.findall(math_reference)):
        page, label = citation["docname"], citation["target"]
        if f"%{page}#{label}" not in targets:
            number = number_of(env, page, f"equation-{label}")
            citation.replace_self(nodes.inline("", f"({number})", latex.raw(DAGGER)))
