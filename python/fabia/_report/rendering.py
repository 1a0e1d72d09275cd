"""The Jinja environment of the report templates. Autoescaping keeps user data from being markup."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fabia._core import __version__
from fabia.plot._figure import Figure

MAX_CARDS = 60


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_percent(fraction: float) -> str:
    """Only exactly 0 and 1 are formatted as 0% and 100%."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{fraction:.1%}" if 0.49 < abs(fraction - 0.5) < 0.5 else f"{fraction:.0%}"


def encode_png(figure: Figure) -> str:
    return base64.b64encode(figure._repr_png_(dpi=200)).decode()


_ENVIRONMENT = Environment(
    loader=PackageLoader("fabia._report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters |= {
    "counted": format_count,
    "number": format,
    "percent": format_percent,
    "png": encode_png,
}


def render_template(name: str, title: str, model: Any, **context: Any) -> str:
    template = _ENVIRONMENT.get_template(name)
    return template.render(title=title, model=model, version=__version__, **context)
