import json

from bot import wording
from memory.records.documents import Contents, Passage
from memory.records.entries import Message, Place, Question, Viewer
from tests.bot.documents.office import docx, paragraph, pptx, xlsx
from tests.bot.documents.pdfs import form, pdf


async def test_the_operator_adds_lists_and_removes_a_document(cli, tmp_path, memory, clock):
    (tmp_path / "house.pdf").write_bytes(pdf("Welcome.", "The spare key is under the flowerpot."))
    assert (await cli("documents", "add", "house.pdf")).out == "Kept house.pdf (2 pages).\n"
    assert (await cli("documents", "add", "house.pdf")).out == "house.pdf is kept already.\n"
    recalled = await memory.recall(Viewer(Place("local", "general"), "ana"), Question("where is the key?", clock()))
    assert "[house.pdf, page 2] The spare key" in recalled.context
    number, *cells = (await cli("documents", "list")).out.strip().split("\t")
    assert cells[-2:] == ["2 pages", "house.pdf"]
    assert (await cli("documents", "remove", number)).code == 0
    assert await memory.documents.all() == []


async def test_a_channel_or_workspace_that_the_platform_never_named_is_refused(cli, tmp_path, memory, clock):
    await memory.messages.add([Message(Place("T1", "C1", platform="slack"), "1", "U1", clock(), "hi")], live=True)
    (tmp_path / "pay.txt").write_text("Salaries")
    done = await cli("documents", "add", "pay.txt", "--workspace", "T1", "--channel", "G9")
    assert (done.code, done.err) == (1, "mnemobot: The bot knows no channel G9 in T1: mention it there first.\n")
    assert "no workspace local: give --workspace" in (await cli("documents", "add", "pay.txt")).err
    assert await memory.documents.all() == []


async def test_each_kind_of_file_is_kept_with_its_headings_and_header_or_says_what_is_missing(cli, tmp_path):
    files = {
        "Plan (2023).txt": b"Ten pots.",
        "Plan (2024).txt": b"Twenty pots.",
        "leave.md": b"# Peru\n## Leave\n### Sick\nNine days.\n# Chile\n## Leave\n### Sick\nFive days.",
        "form.pdf": form(),
        "scan.pdf": pdf("Cover", "", ""),
        "page.html": b"<style>p{margin:0}</style><p>Open on <b>Sunday</b>.",
        "desks.csv": b"name,desk\n" + b"Ana Berg,12\n" * 80,
        "rules.docx": docx(paragraph("Kiln", "Heading1"), paragraph("Fire at six.")),
        "deck.pptx": pptx(),
        "costs.xlsx": xlsx(Clay=[["kind", "price"], ["red", 4]]),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    done = await cli("documents", "add", *files)
    assert (done.code, done.out.count("Kept "), "in place of" in done.out) == (0, len(files), False)
    assert "Kept scan.pdf (3 pages). 2 of its pages have no text (2–3)" in done.out
    stored = [json.loads(line).get("text", "") for line in (await cli("export")).out.splitlines()]
    assert {
        "[Plan (2023).txt, line 1]\nTen pots.",
        "[Plan (2024).txt, line 1]\nTwenty pots.",
        "[leave.md, Peru > Leave > Sick]\nNine days.",
        "[leave.md, Chile > Leave > Sick]\nFive days.",
        "[page.html, part 1]\nOpen on Sunday.",
        "[rules.docx, Kiln]\nFire at six.",
        "[costs.xlsx, Clay, row 2]\nkind | price\nred | 4",
    } <= set(stored)
    assert [text.split("\n")[1] for text in stored if text.startswith("[desks.csv")] == ["name | desk"] * 2
    assert all(any(words in text for text in stored) for words in ("Åse Berg", "slide 1: Plan]\nFire the kiln"))


async def test_a_number_in_brackets_replaces_only_the_one_file_that_it_can_be_a_copy_of(memory):
    async def add(name):
        kept = await memory.documents.add(Place("w", "c"), Contents(name, [Passage("line 1", name)]))
        return wording.receipt(kept, name)

    await add("plan.md")
    assert "in place of `plan.md`" in await add("plan (1).md")
    assert "Also kept is `plan (1).md`" in await add("plan (2).md")
    assert "in place of" not in await add("plan.md")
    assert "in place of `plan (2).md`." in await add("Plan (2).md")
    assert len(await memory.documents.all()) == 3


async def test_two_files_of_which_one_would_replace_the_other_are_refused(cli):
    done = await cli("documents", "add", "my plan.md", "old/My_plan (1).md")
    assert (done.code, "one would replace the other" in done.err) == (1, True)
