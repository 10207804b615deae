"""The book's Sphinx extension. Each module does one job and connects its own hooks."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from tools.sphinx_book import (
    citations,
    download,
    execution,
    figures,
    formulas,
    pages,
    previews,
    quick_checks,
    search,
    signatures,
    solutions,
    statements,
    verdicts,
)
from tools.sphinx_book.markup import EDIT_PAGE

READING = (solutions, execution, figures, quick_checks, statements, citations, signatures)
WRITING = (download, pages, formulas, verdicts, previews, search)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_event(EDIT_PAGE)
    for module in (*READING, *WRITING):
        module.setup(app)
    # Previews and the search index are gathered while the pages are written.
    return {"parallel_read_safe": False, "parallel_write_safe": False}
