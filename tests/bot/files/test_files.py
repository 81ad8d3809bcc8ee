import pytest
from dulwich import porcelain
from dulwich.repo import Repo

from bot.files import edits, repository, writing
from memory import MnemobotError
from memory.records.entries import Kind, Message, Viewer
from memory.records.facts import About, Change, Subject
from memory.records.memos import MemoRequest
from memory.records.rights import Rank
from tests.standins.model import default_script, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm, place

HER = Subject(About.PERSON, ANA.id)
FACTS = "w/general/facts.md"


class Desk:
    """An operator's folder."""

    def __init__(self, memory, folder):
        self.memory, self.folder = memory, folder

    async def export(self):
        now = self.memory.clock()
        files = await writing.render(self.memory, now)
        with repository.opened(self.folder, create=True) as repo:
            repo.set_aside(now)
            repo.write(files, "Export memory", now)

    def file(self, pattern):
        (file,) = self.folder.glob(pattern)
        return file

    def edit(self, pattern, old, new):
        text = self.file(pattern).read_text(encoding="utf-8")
        assert old in text
        self.file(pattern).write_text(text.replace(old, new, 1), encoding="utf-8")

    async def plan(self):
        with repository.opened(self.folder, create=False) as repo:
            return await edits.plan(self.memory, edits.found_in(repo), repo.exported_at)

    async def apply(self):
        plan = await self.plan()
        for edit in plan.edits:
            await edits.apply(self.memory, edit)
        return plan

    async def state(self, key, value, where=GENERAL, subject=HER, **options):
        assert (await self.memory.knowledge.set(Viewer(where, ANA.id, name="Ana"), subject, key, value, **options)).kept

    async def values(self, key, where=GENERAL, subject=HER):
        return [fact.claim.value for fact in await self.memory.knowledge.current(Viewer(where, ANA.id), subject, key)]


@pytest.fixture
async def desk(memory, tmp_path):
    desk = Desk(memory, tmp_path / "files")
    await desk.state("city", "Tromsø")
    await desk.export()
    return desk


@pytest.fixture
async def journal(desk, memory, model_server, clock):
    summary = {"summary": "Bo moved the launch to May."}
    model_server.script = lambda body: summary if schema_name(body) == "Digest" else default_script(body)
    await memory.add([Message(GENERAL, "1", BO.id, clock(), "I have moved the launch to May, as we discussed", "Bo")])
    await memory.consolidate()
    await desk.export()
    return "w/general/journal/*.md"


def commits(folder):
    with Repo(str(folder)) as repo:
        return [entry.commit.message.decode().partition("\n")[0] for entry in repo.get_walker()]


async def test_each_export_is_one_commit_of_what_holds(desk):
    await desk.state("city", "Bergen", RANDOM)
    await desk.export()
    assert "## Ana (person u-ana)\n\n- city: Bergen <!-- Ana, " in desk.file("w/random/facts.md").read_text()
    assert "city" not in desk.file(FACTS).read_text()
    assert commits(desk.folder) == ["Export memory"] * 2
    status = porcelain.status(str(desk.folder))
    assert not any([status.unstaged, status.untracked, *status.staged.values()])


async def test_a_changed_value_is_an_admins_new_version(desk, memory):
    desk.edit(FACTS, "Tromsø", "Bergen")
    await desk.apply()
    history = await memory.knowledge.history(Viewer(GENERAL, BO.id), HER, "city")
    assert [(fact.claim.value, fact.claim.by_admin) for fact in history] == [("Tromsø", False), ("Bergen", True)]
    assert await memory.review.edits(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), limit=5)
    assert await desk.plan() == edits.EditPlan()


async def test_lines_and_subjects_are_added_and_removed(desk):
    desk.edit(FACTS, "- city: Tromsø", "- editor: Helix\n\n## Billing (thing)\n- owner: Bo")
    await desk.apply()
    assert (await desk.values("city"), await desk.values("editor")) == ([], ["Helix"])
    assert await desk.values("owner", subject=Subject(About.THING, "billing")) == ["Bo"]


async def test_one_value_of_a_list_changes_alone(desk):
    for drink in ("tea", "green tea", "cocoa"):
        await desk.state("drinks", drink, change=Change.ADD)
    await desk.export()
    desk.edit(FACTS, ": tea", ": coffee")
    await desk.apply()
    assert sorted(await desk.values("drinks")) == ["cocoa", "coffee", "green tea"]


@pytest.mark.parametrize("where", [SECRET, dm(ANA)])
async def test_an_edit_keeps_the_audience_of_its_file(desk, memory, where):
    await desk.state("editor", "Helix", where)
    await desk.export()
    desk.edit(f"w/{where.channel}/facts.md", "Helix", "Kakoune")
    await desk.apply()
    assert (await desk.values("editor", where), await desk.values("editor")) == (["Kakoune"], [])
    assert await memory.workspaces.dms_of("w", ANA.id) == [where.channel] * (where is not SECRET)


@pytest.mark.parametrize("meanwhile", ["restated", "restated elsewhere", "forgotten"])
async def test_a_newer_value_is_a_conflict_and_other_edits_go_through(desk, memory, meanwhile):
    if meanwhile == "forgotten":
        await memory.knowledge.forget(Viewer(GENERAL, ANA.id), HER, "city")
    else:
        await desk.state("city", "Oslo", GENERAL if meanwhile == "restated" else RANDOM)
    desk.edit(FACTS, "- city: Tromsø", "- city: Bergen\n## billing (thing)\n- owner: Bo")
    plan = await desk.apply()
    assert [(edit.item.key, edit.line) for edit, _ in plan.conflicts] == [("city", 7)]
    assert await desk.values("city") == ([] if meanwhile == "forgotten" else ["Oslo"])
    assert await desk.values("owner", subject=Subject(About.THING, "billing")) == ["Bo"]


async def test_an_untouched_line_never_undoes_a_newer_value(desk):
    await desk.state("city", "Oslo")
    desk.edit(FACTS, "- city", "- editor: Helix\n- city")
    assert not (await desk.apply()).conflicts
    assert await desk.values("city") == ["Oslo"]


async def test_the_gate_refuses_a_credential_and_the_old_values_stay(desk):
    desk.edit(FACTS, "- city: Tromsø", "- city: Oslo\n- city: ghp_" + "a1" * 18)
    with pytest.raises(MnemobotError, match="credential"):
        await desk.apply()
    assert await desk.values("city") == ["Tromsø"]


async def test_blocks_are_written_changed_and_cleared(desk, memory):
    viewer = Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN)
    await memory.memos.set(viewer, MemoRequest(Kind.BLOCK, About.CHANNEL, "Be kind."))
    await desk.export()
    desk.edit("w/persona.md", "-->\n", "-->\n\nYou are a librarian.\n\n# Tone\nDry.\n")
    desk.edit("w/general/charter.md", "Be kind.", "")
    await desk.apply()
    persona = await memory.memos.block(Viewer(RANDOM, BO.id), About.WORKSPACE)
    assert persona.entry.text == "You are a librarian.\n\n# Tone\nDry."
    assert await memory.memos.block(viewer, About.CHANNEL) is None
    assert await desk.plan() == edits.EditPlan()


@pytest.mark.parametrize(("new", "left"), [("Bo moved it\nto June.", ["Bo moved it to June."]), ("", [])])
async def test_a_journal_entry_is_rewritten_or_removed(desk, memory, journal, new, left):
    desk.edit(journal, "Bo moved the launch to May.", new)
    await desk.apply()
    ids = await memory.journal.newest(Viewer(GENERAL, BO.id), None, limit=5)
    assert [entry.text for entry in await memory.messages.get(ids)] == left


async def test_an_erased_entry_leaves_the_files_and_no_edit_brings_it_back(desk, memory, journal):
    desk.edit(journal, "May", "June")
    await memory.forget("w", BO.id)
    assert len((await desk.apply()).conflicts) == 1
    await desk.export()
    assert not list(desk.folder.glob(journal))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "  \n\n").replace("- city:", "*\t**City:**").strip().encode(),
        lambda text: text.replace("city: ", "city:\n  ").replace("person u", "person\xa0u").encode(),
        lambda text: text.partition("\n")[2].encode(),
    ],
    ids=range(5),
)
async def test_saving_a_file_as_an_editor_does_is_no_edit(desk, journal, save):
    for file in desk.folder.glob("w/**/*.md"):
        file.write_bytes(save(file.read_text(encoding="utf-8")))
    assert await desk.plan() == edits.EditPlan()


@pytest.mark.parametrize(
    ("added", "complaint"),
    [
        ("editor: Helix", "this is no fact"),
        ("- editor:", "has no value"),
        ("## Bo", "whom is this heading about"),
        ("<<<<<<< HEAD", "merge is unfinished"),
        ("- editor: Helix <!-- mine", "comment is not closed"),
    ],
)
async def test_anything_unclear_is_named_by_file_and_line(desk, added, complaint):
    desk.edit(FACTS, "- city", f"{added}\n- city")
    with pytest.raises(MnemobotError, match=f"facts.md, line 7: .*{complaint}"):
        await desk.plan()


async def test_a_name_in_place_of_an_id_is_refused_with_the_id(desk):
    desk.edit(FACTS, "## Ana", "## Ana (person Ana)\n- editor: Helix\n## Ana")
    with pytest.raises(MnemobotError, match=r"line 6: .* write the id u-ana"):
        await desk.plan()


async def test_a_deleted_file_erases_nothing_and_a_new_one_is_named(desk):
    desk.file(FACTS).unlink()
    assert await desk.plan() == edits.EditPlan()
    (desk.folder / "w" / "notes.md").write_text("- city: Oslo")
    with pytest.raises(MnemobotError, match=r"notes\.md, line 1"):
        await desk.plan()


async def test_names_and_values_stay_text(desk, tmp_path):
    odd = r"a <!-- b --> ![c](d) \* C:\e # (thing)"
    await desk.state("motto", odd, place("../../x -->", workspace=".git"), Subject(About.THING, "a (person u-bo) <!--"))
    await desk.export()
    desk.edit("git-*/x-*/facts.md", "motto: a", "motto: z")
    ((old, new, subject),) = [(edit.old, edit.new, edit.item.subject) for edit in (await desk.apply()).edits]
    assert (old, new, subject.id) == ((odd,), (f"z{odd[1:]}",), "a (person u-bo) <!--")
    assert {path.name for path in tmp_path.iterdir()} == {"data", "files"}


async def test_edits_count_when_committed_and_an_export_keeps_those_it_overwrites(desk):
    desk.edit(FACTS, "Tromsø", "Bergen")
    porcelain.add(str(desk.folder), [str(desk.file(FACTS))])
    porcelain.commit(str(desk.folder), "Move Ana", author=b"A <a@example.org>", committer=b"A <a@example.org>")
    assert [edit.new for edit in (await desk.plan()).edits] == [("Bergen",)]
    await desk.export()
    assert commits(desk.folder)[:2] == ["Export memory", "Keep edits that were not applied"]
    assert await desk.plan() == edits.EditPlan()


async def test_a_folder_with_other_files_is_left_alone(memory, tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    with pytest.raises(MnemobotError, match="holds other files"):
        await Desk(memory, tmp_path).export()
    assert (tmp_path / "README.md").read_text() == "Mine"
    assert not (tmp_path / ".git").exists()
