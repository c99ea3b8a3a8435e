"""The page as one HTML document, with its styles, scripts and data inside it."""

import base64
import functools
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

STATIC = Path(__file__).with_name("static")

_STYLES = ("page", "canvas", "panel")
# In the order of their imports. They are joined into one module, so their top-level names must differ.
_MODULES = "dom labels address graph trace scene layout viewport canvas sql runs sections panel search controls main"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./\w+\.js";$', re.MULTILINE)


def _read(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


@functools.cache
def _style() -> str:
    return "".join(_read(f"{name}.css") for name in _STYLES)


@functools.cache
def _script() -> str:
    dagre = _read("vendor/dagre.min.js").partition("//# sourceMappingURL")[0]
    modules = (_IMPORT.sub("", _read(f"{name}.js")) for name in _MODULES.split())
    return "".join([_read("vendor/dagre.min.js.LEGAL.txt"), dagre, *modules])


def icon() -> str:
    """The page's icon, as an address that needs no server."""
    return "data:image/svg+xml;base64," + base64.b64encode(_read("icon.svg").encode()).decode()


def security_policy() -> str:
    """Allows the document's own script and style, requests to its own server, and nothing else."""

    def digest(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; script-src {digest(_script())}; style-src {digest(_style())}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def render(config: dict[str, Any], slices: Iterable[dict[str, Any]] = ()) -> Iterator[str]:
    """The document, piece by piece."""
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{security_policy()}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<title>Lineage</title>\n<link rel="icon" href="{icon()}">\n'
        f"<style>{_style()}</style>\n{_read('page.html')}"
    )
    yield _data(config)
    yield from map(_data, slices)
    yield f'<script type="module">{_script()}</script>\n</html>\n'


def _data(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")  # or a name could end the element
    return f'<script type="application/json">{text}</script>\n'
