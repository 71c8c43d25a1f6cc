"""Filling the templates. Every value is escaped, and every picture and sound is embedded."""

import base64
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def embedded(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def number(value: Any, kind: str) -> str:
    """`kind` is count, share, rate, points (a difference of shares) or real."""
    if value in ("", None):
        return "–"
    forms = {"count": "{0:,.0f}", "share": "{0:z.1%}", "rate": "{1:.3g}%", "points": "{1:z.1f}"}
    text = {**forms, "real": "{0:z.3g}"}[kind].format(float(value), 100 * float(value))
    return text.replace("-", "−")


def render(template: str, values: Mapping[str, Any]) -> bytes:
    environment = Environment(
        loader=PackageLoader("earmark.report"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"embedded": embedded, "number": number}
    return environment.get_template(template).render(values).encode()
