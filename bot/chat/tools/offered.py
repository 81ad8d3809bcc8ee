"""Which tools a reply is offered."""

import json
from collections.abc import Sequence
from functools import lru_cache

from bot.chat.request import Request
from bot.chat.tools import facts, memos, search, servers
from bot.chat.tools.tool import BoundTool
from memory.llm.model import ChatModel, Tool, count_tokens, schema_of, takes_tools

ALL = (facts.REMEMBER, facts.FORGET, search.SEARCH, memos.REMIND, memos.INSTRUCT)


def for_request(model: ChatModel, request: Request) -> list[BoundTool]:
    """List the tools that a request may use. They are the same for every speaker, so that servers cache them."""
    usable = ALL if takes_tools(model, request.policy.model) else ()
    abroad = [servers.ask_server(request.servers)] if usable and request.servers else []
    return [bound for bound in (*usable, *abroad) if request.stored or not bound.writes]


def tokens_of(tools: Sequence[BoundTool]) -> int:
    """Count what some tools add to a prompt."""
    return sum(_tokens(each.tool) for each in tools)


@lru_cache(maxsize=16)
def _tokens(tool: Tool) -> int:
    return count_tokens(json.dumps((tool.name, tool.description, schema_of(tool.arguments)), separators=(",", ":")))
