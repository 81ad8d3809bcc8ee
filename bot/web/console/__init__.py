"""The console's pages. Every route of `router` needs a session, and every post needs its form's key."""

from fastapi import APIRouter, Depends

from bot.web.console import documents, facts, journal, knowledge, mine, replies, search, tokens
from bot.web.console.admin import audit, channels, charts, learning, revert, review, settings
from bot.web.console.admin import facts as all_facts
from bot.web.visitors import Visiting
from memory.records.rights import Rank


async def _admins_only(visitor: Visiting) -> None:
    """Each operation refuses by itself too, though some would let a member see to their own DM."""
    visitor.viewer.rank.require(Rank.APPOINTED)


router = APIRouter()
for _pages in (search, mine, facts, knowledge, journal, documents, replies, tokens):
    router.include_router(_pages.router)
for _pages in (all_facts, revert, review, audit, channels, learning, settings, charts):
    router.include_router(_pages.router, prefix="/admin", dependencies=[Depends(_admins_only)])
