import pytest

from tests.bot.platforms.other_process import OtherProcess
from tests.bot.platforms.two_process_trial import discord_trial, slack_trial


@pytest.mark.usefixtures("postgres_url")
async def test_change_heard_by_one_process_holds_for_the_others_next_answer(postgres_server, model_server):
    with OtherProcess() as other:
        for trial, queries in ((slack_trial, 100), (discord_trial, 40)):
            totals = await trial(other, postgres_server, model_server.url, queries)
            assert (totals["leaked"], totals["withheld"]) == (0, 0)
            assert min(totals["readable"], totals["unreadable"]) > 10
            assert (await trial(other, postgres_server, model_server.url, queries, broken=True))["leaked"]
