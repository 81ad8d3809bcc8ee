"""Real Word, PowerPoint and Excel files, made on the spot."""

import io
import zipfile

from openpyxl import Workbook
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

_OPEN_XML = "http://schemas.openxmlformats.org"
_RELATION = f"{_OPEN_XML}/officeDocument/2006/relationships"
_SPACES = (
    f'xmlns:w="{_OPEN_XML}/wordprocessingml/2006/main" xmlns:r="{_RELATION}" '
    f'xmlns:m="{_OPEN_XML}/officeDocument/2006/math" xmlns:v="urn:schemas-microsoft-com:vml"'
)


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def saved(document):
    data = io.BytesIO()
    document.save(data)
    return data.getvalue()


def paragraph(text, style="Normal", more=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r>{more}</w:p>'


def table(*rows):
    """None continues the cell above."""
    merged = "<w:tcPr><w:vMerge/></w:tcPr><w:p/>"
    cells = ("".join(f"<w:tc>{merged if c is None else paragraph(c)}</w:tc>" for c in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


def docx(*body, footer="", footnote="", comment="", picture="none.png", doctype=""):
    def part(root, inside):
        return f"<w:{root} {_SPACES}>{inside}</w:{root}>"

    link = f'<Relationship Id="far" Type="{_RELATION}/image" Target="{picture}" TargetMode="External"/>'
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{_OPEN_XML}/package/2006/content-types"/>',
            "word/document.xml": doctype + part("document", f"<w:body>{''.join(body)}</w:body>"),
            "word/_rels/document.xml.rels": (
                f'<Relationships xmlns="{_OPEN_XML}/package/2006/relationships">{link}</Relationships>'
            ),
            "word/footer1.xml": doctype + part("ftr", paragraph(footer)),
            "word/footnotes.xml": part("footnotes", f'<w:footnote w:id="1">{paragraph(footnote)}</w:footnote>'),
            "word/comments.xml": part("comments", f'<w:comment w:id="1">{paragraph(comment)}</w:comment>'),
        }
    )


def xlsx(change=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    return saved(book)


def pptx():
    deck = Presentation()
    plan, figures, hidden = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 5, 5))
    plan.shapes.title.text, plan.placeholders[1].text = "Plan", "Fire the kiln\nGlaze the pots"
    plan.shapes.add_group_shape().shapes.add_textbox(0, 9**8, 9, 9).text_frame.text = "In a group"
    plan.notes_slide.notes_text_frame.text = "Mind the gas."
    figures.shapes.title.text = "Figures"
    cells = figures.shapes.add_table(2, 2, 0, 0, 99, 99).table.iter_cells()
    for cell, text in zip(cells, ("Clay", "Kilos", "Stoneware", "40"), strict=True):
        cell.text = text
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Sold", (3, 4.5))
    figures.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 99, 99, 99, data)
    hidden.shapes.title.text = "Draft"
    hidden.element.set("show", "0")
    return saved(deck)
