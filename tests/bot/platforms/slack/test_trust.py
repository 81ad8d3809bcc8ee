"""Trust in a Slack workspace."""

import pytest


@pytest.mark.usefixtures("bot")
async def test_review_starts_off_and_lets_a_trusted_group_through(slack, acme):
    async def typed(user, line):
        return (await slack.slash(acme.lobby, user, line)).text

    group = slack.add_group("mods")
    await typed(acme.ana, "/memory set download first about:falcon")
    assert "Saved" in await typed(acme.bo, "/memory set download second about:falcon")
    await typed(acme.ana, "/memory-admin config review-changes on")
    assert "waits" in await typed(acme.bo, "/memory set download third about:falcon")
    await typed(acme.ana, f"/memory-admin config add-trusted <!subteam^{group}|@mods>")
    await slack.set_group(group, acme.bo)
    assert "Saved" in await typed(acme.bo, "/memory set download fourth about:falcon")
    assert "fourth → first" in await typed(acme.ana, f"/memory-admin revert <@{acme.bo}|bo> 1h confirm")
