from tests.bot.web.console.audience_trial import run


async def test_no_page_leaks_on_random_servers(tmp_path):
    totals = await run(tmp_path, visits=8)
    assert (totals["leaked"], totals["withheld"]) == (0, 0)
    assert min(totals["readable"], totals["unreadable"]) > 5
