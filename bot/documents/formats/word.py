"""Word's .docx."""

import io
import re
from zipfile import ZipFile

import mammoth
from bs4 import BeautifulSoup

from bot.documents.blocks import Extract, Text, not_read
from bot.documents.formats import html

_MARGINS = re.compile(r"word/(?:header|footer)\d*\.xml")
_STYLES = "comment-reference => span"
_UNREAD = {
    "equation": re.compile(rb"<\w+:oMath[ >]"),
    "chart": re.compile(rb"<\w+:chart "),
    "diagram": re.compile(rb"<\w+:relIds "),
    "embedded_file": re.compile(rb"<\w+:(?:OLEObject|altChunk) "),
}


def read(data: bytes) -> Extract:
    """Read the body with tracked changes accepted, then its notes and comments. Headers and footers go first."""
    converted = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map=_STYLES,
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=mammoth.images.img_element(lambda _: {}),
    )
    soup = BeautifulSoup(converted.value, "lxml")
    for way_back in soup.find_all("a", string="↑"):
        way_back.clear()
    with ZipFile(io.BytesIO(data)) as archive:
        names = sorted(archive.namelist())
        margins = [line for name in names if _MARGINS.fullmatch(name) for line in _paragraphs(archive.read(name))]
        body = b"".join(archive.read(name) for name in names if name.startswith("word/document"))
    unread = {kind: len(pattern.findall(body)) for kind, pattern in _UNREAD.items()}
    return Extract(
        [Text("\n".join(dict.fromkeys(margins))), *html.blocks_of(soup)],
        not_read(picture=len(soup.find_all("img")), **unread),
    )


def _paragraphs(part: bytes) -> list[str]:
    """A paragraph that is only a page's number says nothing."""
    found = (
        "".join(run.get_text() or " " for run in paragraph.find_all(["t", "tab"])).strip()
        for paragraph in BeautifulSoup(part, "xml").find_all("p")
    )
    return [text for text in found if text and not text.isdecimal()]
