"""Join the lines of displays that the book breaks for phones, since slides and paper are wide."""

import re

from docutils import nodes

#: Widths, in visible characters.
SLIDE, PAGE = 58, 72
ALIGNED = re.compile(r"\s*\\begin\{aligned\}(.*)\\end\{aligned\}\s*", re.DOTALL)
#: Text that speaks of a display's lines needs them as they are.
NAMED_LINE = re.compile(r"\b(?:first|second|third|last)\s+(?:two\s+)?lines?\b")
INNER = re.compile(r"\\begin\{(\w+)\}.*?\\end\{\1\}", re.DOTALL)
INVISIBLE = re.compile(
    r"\\(?:begin|end)\{\w+\}|\\(?:[bB]igg?[lr]?|left|right|math\w+|operatorname|text|hat|tilde)\b"
    r"|\\[,;!\\]|[{}^_&\s]"
)


def widen(tree: nodes.Node, width: int) -> None:
    for display in tree.findall(nodes.math_block):
        if not NAMED_LINE.search(display.parent.astext()):
            display[:] = [nodes.Text(widened(display.astext(), width))]


def widened(tex: str, width: int = PAGE) -> str:
    """All on one line, or else one line a formula, or else as it is."""
    whole = ALIGNED.fullmatch(tex)
    if whole is None or "{aligned}" in whole[1] or "\\\\[" in tex:
        return tex
    # A matrix has rows and columns of its own.
    hidden = INNER.sub(lambda inner: inner[0].replace("&", "\0").replace("\\\\", "\1"), whole[1])
    rows = [row.strip() for row in hidden.split("\\\\") if row.strip()]
    if any(row.count("&") > 1 for row in rows):
        return tex
    formulas: list[str] = []
    for row in rows:
        if formulas and row.startswith("&") and not formulas[-1].endswith((",", ";", ".")):
            # A product needs its sign only where it is broken.
            formulas[-1] += re.sub(r"^&(?:\s*\\q?quad)*(?:\s*\\times)?", " ", row)
        else:
            formulas.append(row)
    joined = r" \qquad ".join(formulas).replace("&", " ")
    if _length(joined) > width:
        if len(formulas) == len(rows) or max(map(_length, formulas)) > width:
            return tex
        joined = r"\begin{aligned}" + r" \\ ".join(formulas) + r"\end{aligned}"
    return joined.replace("\0", "&").replace("\1", "\\\\")


def _length(tex: str) -> int:
    spaced = re.sub(r"[=+]|\\(?:le|ge|to|approx|qquad|xrightarrow)\b", "xxx", tex)
    return len(re.sub(r"\\[a-zA-Z]+", "x", INVISIBLE.sub(" ", spaced)).replace(" ", ""))
