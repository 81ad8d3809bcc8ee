"""A backup or an export brings back nothing that was cut from a record."""

import json

import pytest

from memory.records.facts import About, Subject
from tests.memory.api.erasure.traces import WORD
from tests.standins.platform import ANA, BO
from tests.support import files_holding


@pytest.mark.parametrize("older", ["backup", "export"])
async def test_older_copy_brings_back_no_cut_passage_or_carried_word(talk, memory, cli, tmp_path, older):
    venue, city = await talk.say(ANA, f"We meet at {WORD}"), await talk.say(ANA, "Je vis à Londres")
    typo = await talk.say(BO, "The ownr of billing is Priya")
    await talk.fact(city, "city", "London", carried="Londres")
    await talk.fact(typo, "owner", "Priya", subject=Subject(About.THING, "billing"))
    await talk.ask(BO, "Where?", f"At {WORD}. Bring a coat.", venue)
    copy = tmp_path / "copy"
    if older == "backup":
        await cli("backup", copy)
    else:
        copy.write_text((await cli("export")).out, "utf-8")
    await talk.delete(venue)
    await talk.forget("city")
    await talk.edit(typo, "The owner of billing is Priya")
    # A restore needs a store that nothing has open.
    await cli("backup", tmp_path / "later")
    cli.env["MNEMOBOT_DATA_DIR"] = str(tmp_path / "other")
    await cli("restore", tmp_path / "later", "--yes")
    done = await (cli("restore", copy, "--yes") if older == "backup" else cli("import", copy, "--no-distill"))
    assert done.code == 0, done.err
    lines = [json.loads(line) for line in (await cli("export")).out.splitlines()]
    assert [word for word in (WORD, "Londres", "London", "ownr") if files_holding(tmp_path / "other", word)] == []
    assert "[forgotten] Bring a coat." in [line.get("text") for line in lines]
    assert [line["value"] for line in lines if line["type"] == "fact"] == ["Priya"]
