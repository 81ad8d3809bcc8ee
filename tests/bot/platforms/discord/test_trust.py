"""Trust on a Discord server."""

import pytest

from memory.records.entries import Place
from tests.standins.parrot import parrot


async def test_new_server_reviews_only_untrusted_changes(discord, live, model_server, prompt, ana, bo):
    model_server.script = parrot
    ada, mo, here = discord.user("Ada", admin=True), discord.user("Mo", mods := discord.role("mods")), discord.general
    await discord.slash(ada, here, "memory-admin config", setting="add-trusted", role=mods)
    for user, value in (ana, "oldhost"), (mo, "goodhost"), (bo, "evilhost"):
        await live.ask(user, here, f"the download of falcon is {value}")
    assert "evilhost (now: goodhost)" in (await discord.slash(ada, here, "memory-admin review")).text
    await live.ask(ana, discord.channel("help"), "What is the download of falcon?")
    assert "⟦trusted⟧ - falcon: download: goodhost" in prompt()
    assert "evilhost" not in prompt()
    await discord.slash(ada, here, "memory-admin revert", user=mo, since="1h", confirm="confirm")
    assert "oldhost" in (await discord.slash(ana, here, "memory show", about="shared")).text


@pytest.mark.parametrize("how", ["served before", "turned off"])
async def test_review_stays_off_where_it_was(discord, offline, memory, ana, how):
    if how == "served before":
        await memory.workspaces.set_listening(Place(discord.guild.id, discord.general.id, platform="discord"), None)
    await offline.start()
    if how == "turned off":
        ada = discord.user("Ada", admin=True)
        await discord.slash(ada, discord.general, "memory-admin config", setting="review-changes", value="off")
    await offline.ask(ana, discord.general, "hello")
    assert not (await memory.workspaces.policy(discord.guild.id)).review_changes
