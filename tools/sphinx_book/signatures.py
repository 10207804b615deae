"""Show no signature for a class that only the package builds."""

import inspect

from sphinx.application import Sphinx


def _hide_private(app: Sphinx, kind: str, name: str, thing: object, *_: object) -> object:
    is_private = inspect.isclass(thing) and any(
        field.startswith("_") for field in getattr(thing, "__dataclass_fields__", ())
    )
    return ("", None) if is_private else None


def setup(app: Sphinx) -> None:
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("autodoc-process-signature", _hide_private)
