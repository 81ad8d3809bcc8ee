"""A PDF's text, with what was filled in or noted on each page."""

import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pypdf import PageObject, PdfReader
from pypdf.generic import create_string_object

from bot.documents.blocks import Extract, RefusedError, SizeLimit, Text, not_read

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_PASSWORD_FIELD = 1 << 13
_NO_REMARK = ("/Link", "/Popup", "/Widget")
_MAX_FIELD_DEPTH = 32
_LISTED_RANGES = 10


def read(data: bytes) -> Extract:
    """Read each page."""
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise RefusedError("it has a password, so save a copy without one")
    extract, size_limit, bare = Extract(pages=len(reader.pages)), SizeLimit(), []
    for number, page in enumerate(reader.pages, 1):
        printed = page.extract_text()
        text = "\n".join([printed, *dict.fromkeys(_annotations(page))])
        size_limit.spend(len(text))
        extract.blocks.append(Text(_LIGATURE.sub(lambda it: unicodedata.normalize("NFKC", it[0]), text), page=number))
        # A scan may be stamped with its page's number.
        if not any(map(str.isalpha, printed)) and (not printed.strip() or len(page.images)):
            bare.append(number)
    if bare:
        extract.notes.append(
            f"{len(bare):,} of its pages {'has' if len(bare) == 1 else 'have'} no text ({_ranges(bare)}): "
            "a scan needs text recognition (OCR) first."
        )
    dynamic = int(bool(_entry(reader.root_object, "/NeedsRendering") == True))  # noqa: E712 - pypdf's own boolean
    extract.notes += not_read(attached_file=len(reader.attachments), XFA_form=dynamic)
    return extract


def _annotations(page: PageObject) -> Iterator[str]:
    listed = _entry(page, "/Annots")
    for annotation in (each.get_object() for each in (listed if isinstance(listed, list) else ())):
        kind = _entry(annotation, "/Subtype")
        if kind == "/Widget" and (filled := _field(annotation)):
            yield filled
        elif kind not in _NO_REMARK and (remark := _text(_entry(annotation, "/Contents"))):
            yield remark if kind == "/FreeText" else f"Comment: {remark}"


def _field(widget: Any) -> str:
    """A field's name, value and flags may each stand on one of its parents."""
    chain = [widget]
    while len(chain) < _MAX_FIELD_DEPTH and (parent := _entry(chain[-1], "/Parent")):
        chain.append(parent)

    def inherited(*keys: str) -> Any:
        return next((found for each in chain for key in keys if (found := _entry(each, key)) is not None), None)

    value, flags = _text(inherited("/V")), inherited("/Ff")
    if not value or (isinstance(flags, int) and flags & _PASSWORD_FIELD):
        return ""
    if inherited("/FT") == "/Btn":
        value = "not ticked" if value == "/Off" else f"ticked ({value.removeprefix('/')})"
    return f"{_text(inherited('/TU', '/T')).rstrip(':') or 'Field'}: {value}"


def _entry(holder: Any, key: str) -> Any:
    return holder[key] if isinstance(holder, dict) and key in holder else None


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(str(item.get_object()) for item in value)
    if hasattr(value, "get_data"):
        value = create_string_object(value.get_data())
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0])]
    shown = [f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs[:_LISTED_RANGES]]
    return ", ".join(shown) + ", …" * (len(runs) > _LISTED_RANGES)
