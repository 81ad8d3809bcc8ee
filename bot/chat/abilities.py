"""Which tools a reply is offered."""

import json
from collections.abc import Sequence

from bot.chat import memo_tools, paging, tools
from bot.chat.request import Request
from bot.chat.tools import Ability
from memory.llm.model import ChatModel, count_tokens, schema_of

# In a shorter context the other tools would take memory's room. Plain words and commands still do their work.
ROOMY_TOKENS = 8000
_ESSENTIAL = (*tools.ABILITIES, paging.SEARCH)
_ALL = (*_ESSENTIAL, *memo_tools.ABILITIES)


def offered(model: ChatModel, request: Request) -> list[Ability]:
    """List the tools that a request may use. They are the same for every speaker, so that servers cache them."""
    fitting = () if model.small else _ALL if model.context_tokens >= ROOMY_TOKENS else _ESSENTIAL
    return [ability for ability in fitting if request.stored or not ability.writes]


def tokens_of(abilities: Sequence[Ability]) -> int:
    """Count what some tools add to a prompt."""
    specs = (f"{each.tool.description}{json.dumps(schema_of(each.tool.arguments))}" for each in abilities)
    return sum(map(count_tokens, specs))
