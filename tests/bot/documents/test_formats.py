import asyncio
from datetime import datetime

import pytest

from bot.documents import blocks, extracting, passages
from bot.documents.blocks import RefusedError
from bot.documents.reading import UnreadableError, read
from tests.bot.documents.office import docx, paragraph, pptx, table, xlsx, zipped
from tests.bot.documents.pdfs import form, pdf

ROWS = [["name", "desk"], *([f"Potter {number}", str(100 + number)] for number in range(90))]


def extracted(kind, data):
    """Read in this process, which is quicker."""
    found = extracting.extract(kind, data.encode() if isinstance(data, str) else data)
    return [(passage.locator, passage.text) for passage in passages.of_blocks(found.blocks)], found.notes


def lines(delimiter):
    return "".join(delimiter.join(row) + "\n" for row in ROWS)


async def texts(name, text, encoding="utf-8"):
    return [passage.text for passage in (await read(name, text.encode(encoding))).passages]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.csv", lambda: lines(",").encode()),
        ("a.csv", lambda: ("sep=;\n" + lines(";").replace("\n", "\r\n\r\n")).encode("utf-8-sig")),
        ("a.tsv", lambda: lines("\t").encode("utf-16")),
        ("a.md", lambda: lines("|").replace("\n", "\n-|-\n", 1).encode()),
        ("a.xls", lambda: ("<html><table><tr><td>" + lines("<td>").strip().replace("\n", "<tr><td>")).encode()),
        ("a.docx", lambda: docx(table(*ROWS))),
        ("no suffix", lambda: xlsx(Rota=ROWS)),
    ],
    ids=range(7),
)
async def test_every_passage_of_a_table_has_its_header_and_whole_rows(name, make):
    found = [passage.text.split("\n") for passage in (await read(name, make())).passages]
    assert len(found) > 1
    assert {piece[0] for piece in found} == {"name | desk"}
    assert [row for piece in found for row in piece[1:]] == [" | ".join(row) for row in ROWS[1:]]


async def test_titles_decimal_commas_and_a_second_table_are_told_apart():
    written = 'Prices, 2024\n\nclay;price;note\nred;1,5;"soft;\nwet"\n\nblue;2,5;\n\nkiln;heat\nold;900\n'
    assert await texts("a.csv", written) == [
        "Prices, 2024\n\nclay | price | note\nred | 1,5 | soft; wet\nblue | 2,5\n\nkiln | heat\nold | 900"
    ]


async def test_a_row_too_long_for_a_passage_names_each_cell_and_its_row():
    header, row = (",".join(f"{word} {number}" for number in range(120)) for word in ("question", "answer"))
    found = [text for text in await texts("a.csv", f"who,{header}\nAna,{row}") if "answer" in text]
    assert len(found) > 1
    assert all(text.startswith("who: Ana\n") for text in found)
    assert all(f"question {number}: answer {number}\n" in "\n".join([*found, ""]) for number in range(120))


async def test_csv_with_a_stray_quote_is_kept_as_text_and_says_so():
    contents = await read("a.csv", b'a,b\n1,"2\n3,4')
    assert (contents.passages[0].text, "line 2 has a stray quote" in contents.notes[0]) == ('a,b\n1,"2\n3,4', True)


def test_a_page_gives_what_a_browser_shows():
    found, notes = extracted(
        "html",
        "<title>Club</title><style>p{margin:0}</style><script>go()</script><!-- todo --><h1>Kiln <b>rules</b></h1>"
        "<p># of pots: 10<sup>2</sup>, caf&eacute;\n <a href='https://a.example'>here</a><img src=a.png>"
        "<ol start=3><li><p>Load<li>Fire</ol><table><tr><td><h2>Glaze</h2><tr><td><table>"
        "<tr><th rowspan=2>Clay<th colspan=2>Cone<tr><th>low<th>high"
        "<tr><td rowspan=2>Red<td>4<td>6<tr><td>5<td>7</table></table>",
    )
    assert found == [
        ("part 1", "Club"),
        ("Kiln rules", "# of pots: 10^2, café here (https://a.example)\n\n3. Load\n\n4. Fire"),
        ("Kiln rules > Glaze", "Clay | Cone low | Cone high\nRed | 4 | 6\nRed | 5 | 7"),
    ]
    assert notes == ["Not read: 1 picture."]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("windows-1251", "cp1251"), ("iso-8859-1", "utf-8"), ("utf-8", "utf-16"), ("utf-8", "utf-32")],
)
def test_a_page_reads_in_any_encoding(declared, encoding):
    assert extracted("html", f"<meta charset={declared}><p>Печь".encode(encoding)) == ([("part 1", "Печь")], [])


async def test_a_page_that_shows_nothing_is_kept_as_source():
    contents = await read("a.html", b"<script>go()</script>")
    assert (contents.passages[0].text, "source" in contents.notes[0]) == ("<script>go()</script>", True)


def test_word_gives_its_body_margins_notes_and_comments_and_names_the_rest():
    marks = (
        "<w:del><w:r><w:delText> never</w:delText></w:r></w:del><w:ins><w:r><w:t>!</w:t></w:r></w:ins><m:oMath />"
        '<w:r><w:footnoteReference w:id="1"/></w:r><w:r><w:commentReference w:id="1"/></w:r>'
    )
    body = paragraph("Kiln", "Heading1"), paragraph("Hours", "Heading2"), paragraph("Fire at six", more=marks)
    merged = table(("Clay", "Cone"), ("Red", "4"), (None, "5"))
    found, notes = extracted("office", docx(*body, merged, footer="Internal", footnote="Or seven.", comment="Agreed."))
    assert [locator for locator, _ in found] == ["part 1", "Kiln > Hours"]
    for wanted in ("Internal", "Fire at six!", "Red | 4\nRed | 5", "1. Or seven.", "Agreed."):
        assert wanted in found[0][1] + found[1][1]
    assert notes == ["Not read: 1 equation."]


def test_slides_are_cited_by_number_and_title():
    assert extracted("office", pptx()) == (
        [
            ("slide 1: Plan", "Fire the kiln\nGlaze the pots\n\nIn a group\n\nSpeaker's notes: Mind the gas."),
            ("slide 2: Figures", "Clay | Kilos\nStoneware | 40\n\n| Sold\nMay | 3\nJune | 4.5"),
        ],
        ["Not read: 1 hidden slide."],
    )


def test_cells_keep_the_meaning_of_their_formats():
    def dress(book):
        for cell, style in (("B4", "0%"), ("C4", "#,##0.00 [$€-407]"), ("D4", "00000")):
            book["Costs"][cell].number_format = style
        book["Pay"].sheet_state = "hidden"

    header = ["day", "tax", "price", "zip", "sum"]
    rows = [["Our costs"], [], header, [datetime.fromisoformat("2024-03-15"), 0.07, 1200.5, 501, "=B4*C4"]]
    assert extracted("office", xlsx(dress, Costs=rows, Pay=[["Ana", 9]])) == (
        [("Costs", "Our costs\n\nday | tax | price | zip | sum\n2024-03-15 | 7% | 1200.5 € | 00501 | =B4*C4")],
        ["Not read: 1 hidden sheet."],
    )


def test_a_form_gives_its_answers_and_notes_but_no_password():
    found, notes = extracted("pdf", form())
    wanted = ["Next of kin", "kin: Åse Berg", "Phone: 555 0100", "Vegan: not ticked", "Comment: Ring after six."]
    assert (list(filter(None, found[0][1].split("\n"))), notes) == (wanted, ["Not read: 1 attached file."])


def test_pages_without_text_are_counted():
    assert extracted("pdf", pdf("Cover", "", "", "7", ""))[1][0].startswith("3 of its pages have no text (2–3, 5)")


async def test_a_private_key_is_masked_across_cells():
    label = "RSA PRIVATE" + " KEY-----"
    rows = [["Key"], [f"-----BEGIN {label}"], ["QUJD" * 16], [f"-----END {label}"], ["Smile"]]
    assert (await read("a.xlsx", xlsx(Keys=rows))).passages[0].text.split() == ["Key", "[secret]", "Smile"]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "password or an old Office format"),
        (zipped({"mimetype": "", "content.xml": ""}), "another program's file"),
        (docx(paragraph("a"))[:-40], "damaged"),
    ],
    ids=range(3),
)
async def test_another_kind_of_file_is_refused_for_what_it_is(data, complaint):
    with pytest.raises(UnreadableError, match=complaint):
        await read("a.docx", data)


def test_a_small_file_that_unpacks_or_spreads_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_CHARS", 50_000)
    with pytest.raises(RefusedError, match="split it"):
        extracted("html", "<table><tr><td colspan=999 rowspan=999>a<td>" + "<tr><td colspan=999>b" * 100)
    monkeypatch.setattr(extracting, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(RefusedError, match="unpacks to over"):
        extracted("office", docx(" " * 10**6))


async def test_nothing_that_a_file_refers_to_is_fetched(tmp_path):
    calls = []
    (tmp_path / "note.txt").write_text("Zyxwomblat")
    async with await asyncio.start_server(lambda _, out: calls.append(out.close()), "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/a"
        picture = '<w:r><w:pict><v:shape><v:imagedata r:id="far"/></v:shape></w:pict></w:r>'
        doctype = f'<!DOCTYPE a [<!ENTITY far SYSTEM "{url}"><!ENTITY near SYSTEM "{tmp_path.as_uri()}/note.txt">]>'
        page = f'<!DOCTYPE html SYSTEM "{url}"><link rel=stylesheet href={url}>Hi<img src={url}><iframe src={url}>'
        word = docx(paragraph("Hi&far;&near;", more=picture), footer="&far;&near;", picture=url, doctype=doctype)
        found = [await read("a.html", page.encode()), await read("a.docx", word)]
    assert ([[passage.text for passage in each.passages] for each in found], calls) == ([["Hi"], ["Hi"]], [])
