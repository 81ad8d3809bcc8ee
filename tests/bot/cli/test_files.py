from memory.records.entries import Viewer
from memory.records.facts import About, Subject
from tests.standins.platform import ADMIN, ANA, GENERAL


async def test_edits_are_shown_then_applied_and_a_conflict_fails(cli, memory, tmp_path):
    viewer, her = Viewer(GENERAL, ANA.id), Subject(About.PERSON, ANA.id)
    facts = tmp_path / "notes" / "w" / "general" / "facts.md"

    async def city():
        return (await memory.knowledge.current(viewer, her, "city"))[0].claim.value

    await memory.knowledge.set(viewer, her, "city", "Oslo")
    assert (await cli("files", "export", "notes")).code == 0
    facts.write_text(facts.read_text().replace("Oslo", "Bergen"))
    declined = await cli("files", "apply", "notes", stdin="n\n")
    assert declined.out.endswith("facts.md, line 7 (person u-ana)\n- city: Oslo\n+ city: Bergen\n")
    assert (declined.code, await city()) == (1, "Oslo")
    assert ((await cli("files", "apply", "notes", "--yes")).code, await city()) == (0, "Bergen")

    await memory.knowledge.set(viewer, her, "city", "Bodø")
    facts.write_text(facts.read_text().replace("Bergen", "Oslo"))
    clashed = await cli("files", "apply", "notes", "--yes")
    assert "line 7 (person u-ana): conflict: memory now has city: Bodø" in clashed.out
    assert (clashed.code, await city()) == (1, "Bodø")


async def test_distant_changes_in_one_block_are_shown_with_a_gap_between(cli, chat, tmp_path):
    rules = [f"Rule {number}." for number in range(12)]
    await chat.command(ADMIN, "/memory-admin block persona set " + "\n".join(rules))
    await cli("files", "export", "notes")
    persona = tmp_path / "notes" / "w" / "persona.md"
    persona.write_text(persona.read_text().replace("Rule 0.", "First.").replace("Rule 11.", "Last."))
    assert "  Rule 3.\n  …\n  Rule 8.\n" in (await cli("files", "apply", "notes", stdin="n\n")).out
