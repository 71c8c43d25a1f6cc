"""Filling the templates. Every value is escaped, and every picture and sound is embedded."""

import base64
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from earmark.report import figures, templates


def embedded(data: bytes, kind: str) -> str:
    """The bytes as a data: address of this media type."""
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def number(value: Any, kind: str) -> str:
    """`kind` is count, share, rate, points (a difference of shares) or real."""
    if value in ("", None):
        return "–"
    if value == "unknown":
        return "unknown"
    forms = {"count": "{0:,.0f}", "share": "{0:z.1%}", "rate": "{1:.3g}%", "points": "{1:z.1f}"}
    spelled = {**forms, "real": "{0:z.3g}"}[kind].format(float(value), 100 * float(value))
    return spelled.replace("-", "−")


def text(value: Any) -> str:
    """A table's cell that is not a number."""
    return (
        "–"
        if value in ("", None)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


def render(template: str, values: Mapping[str, Any]) -> bytes:
    """The page that a template in templates/ makes of `values`."""
    environment = Environment(
        loader=PackageLoader(templates.__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.globals["is_own_control"] = figures.is_own_control
    environment.filters |= {"embedded": embedded, "number": number, "text": text}
    return environment.get_template(template).render(values).encode()
