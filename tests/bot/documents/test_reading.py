import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.documents import passages, reading
from bot.documents.blocks import Text
from bot.documents.reading import UnreadableError, read
from tests.bot.documents.pdfs import pdf

HANDBOOK = """\
---
title: Handbook
---
Welcome to the café.

# Leave

Ask your lead.

## Parental

```sh
# not a heading
```

Travel
======

Trains first.

# Never fly on Fridays
"""


def located(contents):
    return [(passage.locator, passage.text) for passage in contents.passages]


async def test_markdown_is_cited_by_its_headings():
    assert located(await read("handbook.md", HANDBOOK.encode())) == [
        ("line 1", "---\ntitle: Handbook\n---\nWelcome to the café."),
        ("Leave", "Ask your lead."),
        ("Leave > Parental", "```sh\n# not a heading\n```"),
        ("Travel", "Trains first."),
        ("Never fly on Fridays", "# Never fly on Fridays"),
    ]


async def test_an_underlined_heading_too_long_to_cite_is_kept_whole():
    title = "Whoever leaves the workshop last switches off the kiln and locks the gate"
    [(_, text)] = located(await read("a.md", f"{title}\n===\n\nNo exceptions.".encode()))
    assert text == f"{title}\n===\n\nNo exceptions."


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
async def test_a_file_as_editors_save_it_reads_the_same(encoding, newline):
    assert await read("a.md", HANDBOOK.replace("\n", newline).encode(encoding)) == await read("a.md", HANDBOOK.encode())


async def test_a_stray_nul_is_dropped():
    assert await read("a.md", HANDBOOK.encode() + b"\0") == await read("a.md", HANDBOOK.encode())


async def test_plain_text_is_cited_by_its_lines():
    lines = [f"This is line {number} of the log." for number in range(1, 200)]
    found = located(await read("a.txt", "\n".join(lines).encode()))
    assert len(found) > 5
    assert all(text.startswith(f"This is {locator} of") for locator, text in found)


@pytest.mark.parametrize("password", [None, ""])
async def test_a_pdf_is_cited_by_its_pages(password):
    contents = await read("a.pdf", pdf("First.", "", "Third.", password=password))
    assert (contents.pages, located(contents)) == (3, [("page 1", "First."), ("page 3", "Third.")])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "x" * 900, "字" * 300, " " * 800]), max_size=30))
def test_passages_are_short_and_leave_nothing_out(parts):
    pieces = [passage.text for passage in passages.of_blocks([Text("".join(parts))])]
    assert all(0 < len(piece) <= passages.MAX_PASSAGE_CHARS for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join("".join(parts).split())


async def test_a_private_key_is_masked_across_passages_and_pages():
    body, label = ("QUJD" * 16 + "\n") * 25, "RSA PRIVATE" + " KEY-----"
    first, second = f"Log in with\n-----BEGIN {label}\n{body}", f"{body}-----END {label}\nand smile."
    for contents in (await read("a.txt", (first + second).encode()), await read("a.pdf", pdf(first, second))):
        assert [passage.text for passage in contents.passages] == ["Log in with\n[secret]\nand smile."]


@pytest.mark.parametrize(
    ("name", "make", "complaint"),
    [
        ("a.txt", lambda: b" \n", "it is empty"),
        ("a.txt", lambda: "café".encode("cp1252"), "UTF-8"),
        ("a.docx", lambda: b"PK\x03\x04\x14\x00\x00", "damaged"),
        ("a.txt", lambda: b"a" * (reading.MAX_CHARS + 1), "split it"),
        ("a.txt", lambda: b"a" * (reading.MAX_BYTES + 1), "larger than 25 MB"),
        ("a.pdf", lambda: pdf("text")[:200], "damaged"),
        ("a.pdf", lambda: pdf("text", password="secret"), "password"),
        ("a.pdf", lambda: pdf(""), "OCR"),
    ],
    ids=range(8),
)
async def test_a_file_that_cannot_be_read_is_refused_with_the_reason(name, make, complaint):
    with pytest.raises(UnreadableError, match=complaint):
        await read(name, make())


async def test_a_pdf_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(reading, "MAX_SECONDS", 0)
    with pytest.raises(UnreadableError, match="seconds to read"):
        await read("a.pdf", pdf("text"))
