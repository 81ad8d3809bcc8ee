"""PowerPoint's .pptx."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel
from pptx import Presentation
from pptx.shapes.graphfrm import GraphicFrame
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Movie, Picture

from bot.documents.blocks import Block, Extract, Heading, SizeLimit, Table, Text, not_read, strings


def read(data: bytes) -> Extract:
    """Read each slide that is shown, from top to bottom, and then its speaker's notes."""
    blocks: list[Block] = []
    unread: Counter[str] = Counter()
    size_limit = SizeLimit()
    for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, 1):
        if slide.element.get("show") in ("0", "false"):
            unread["hidden_slide"] += 1
            continue
        title = slide.shapes.title
        words = _lines(title.text_frame) if title is not None and title.has_text_frame else ""
        found = list(_blocks((shape for shape in slide.shapes if shape != title), unread))
        if slide.has_notes_slide and (notes := _lines(slide.notes_slide.notes_text_frame)):
            found.append(Text(f"Speaker's notes: {notes}"))
        unread["equation"] += len(slide.element.xpath(".//*[local-name()='oMath']"))
        unread["comment_list"] += sum(link.reltype.endswith("/comments") for link in slide.part.rels.values())
        if words or found:
            found.insert(0, Heading(1, f"slide {number}: {words}" if words else f"slide {number}"))
        size_limit.spend(sum(len(text) for block in found for text in strings(block)))
        blocks += found
    return Extract(blocks, not_read(**unread))


def _blocks(shapes: Iterable[Any], unread: Counter[str]) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes, unread)
        elif isinstance(shape, Picture | Movie):
            unread["picture"] += 1
        elif not isinstance(shape, GraphicFrame):
            if shape.has_text_frame and (text := _lines(shape.text_frame)):
                yield Text(text)
        elif shape.has_table:
            yield from _table(shape.table)
        elif shape.has_chart and (chart := _chart(shape.chart)):
            yield from chart
        else:
            unread["chart" if shape.has_chart else "diagram"] += 1


def _table(table: Any) -> Iterator[Table]:
    rows: list[list[str]] = []
    for row in table.rows:
        above = dict(enumerate(rows[-1] if rows else ()))
        rows.append(
            [above.get(at, "") if cell._tc.vMerge else " ".join(cell.text.split()) for at, cell in enumerate(row.cells)]
        )
    if rows:
        yield Table(rows[0], rows[1:])


def _chart(chart: Any) -> list[Block]:
    """Give a chart's figures as a table, if they are by category."""
    found: list[Block] = [Text(_lines(chart.chart_title.text_frame))] if chart.has_title else []
    try:
        for plot in chart.plots:
            labels = [" ".join(label) for label in plot.categories.flattened_labels]
            if not labels:
                return []
            if any(map(is_date_format, plot._element.xpath(".//c:cat//c:formatCode/text()"))):
                labels = [label and f"{from_excel(float(label))}".removesuffix(" 00:00:00") for label in labels]
            columns = [dict(enumerate(series.values)) for series in plot.series]
            rows = [[label, *(_figure(column.get(at)) for column in columns)] for at, label in enumerate(labels)]
            found.append(Table(["", *(series.name for series in plot.series)], rows))
    except (ValueError, NotImplementedError):  # The library does not know every kind of plot.
        return []
    return found


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.15g}"


def _lines(frame: Any) -> str:
    return "" if frame is None else str(frame.text).replace("\v", "\n").strip()
