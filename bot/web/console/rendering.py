"""From a template to a page. Every value is escaped."""

from collections.abc import Mapping
from pathlib import Path

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bot.web.visitors import form_key

STATIC_FOLDER = Path(__file__).with_name("static")

templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(request: Request, template: str, values: Mapping[str, object], *, status: int = 200) -> HTMLResponse:
    """Fill a template. It also has `csrf`, for a form's hidden field of that name, and `visitor`, which may be None."""
    shared = {"csrf": form_key(request), "visitor": getattr(request.state, "visitor", None)}
    return HTMLResponse(templates.get_template(template).render({**shared, **values}), status)
