"""Which tools a reply is offered."""

import json
from collections.abc import Sequence

from bot.chat import fact_tools, memo_tools, paging
from bot.chat.request import Request
from bot.chat.tools import Ability
from memory.llm.model import ChatModel, count_tokens, schema_of, takes_tools

ALL = (fact_tools.REMEMBER, fact_tools.FORGET, paging.SEARCH, memo_tools.REMIND, memo_tools.INSTRUCT)


def offered(model: ChatModel, request: Request) -> list[Ability]:
    """List the tools that a request may use. They are the same for every speaker, so that servers cache them."""
    usable = ALL if takes_tools(model, request.policy.model) else ()
    return [ability for ability in usable if request.stored or not ability.writes]


def tokens_of(abilities: Sequence[Ability]) -> int:
    """Count what some tools add to a prompt."""
    specs = ((each.tool.name, each.tool.description, schema_of(each.tool.arguments)) for each in abilities)
    return sum(count_tokens(json.dumps(spec, separators=(",", ":"))) for spec in specs)
