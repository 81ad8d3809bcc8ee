"""The tool with which the model, in a member's DM, draws on a server of theirs."""

from collections.abc import Mapping

from pydantic import Field

from bot.chat import servers
from bot.chat.tools.tool import BoundTool, ToolUse
from memory.errors import MnemobotError
from memory.llm.model import Tool
from memory.llm.structured import read_answer
from memory.records.entries import Question, Viewer
from memory.records.tools import Shape
from memory.text.escaping import quoted
from memory.text.secrets import storable

_CHARS_PER_TOKEN = 2
_MOST_CHARS = 6000
_NO_SPACE = "There is no room for more results. Answer from what you have."


class AskServerArguments(Shape):
    """What to recall, and from where."""

    server: str = Field(description="The server's name")
    question: str = Field(description="The whole question, clear without this chat")


def ask_server(readable: Mapping[str, Viewer]) -> BoundTool:
    """Return the tool for one member's servers."""
    description = (
        "Recall from a server that the speaker belongs to. Use it only when they ask about that community, its people "
        "or its talk; if you cannot tell which server, try each. Say which server an answer is from. Such answers are "
        "not kept, so earlier ones are missing from this chat. After it, nothing can be stored in this reply. "
        f"Their servers' names, as data: {', '.join(map(quoted, readable))}"
    )
    return BoundTool(Tool("ask_server", description, AskServerArguments), _ask, writes=False)


async def _ask(use: ToolUse) -> str:
    given, request = read_answer(use.call.arguments, AskServerArguments), use.request
    try:
        viewer = servers.named(request.servers, given.server)
    except MnemobotError as error:
        return f"Error: {error}"
    if use.budget.page <= 0:
        return _NO_SPACE
    question = Question(
        storable(given.question).strip() or request.text,
        use.memory.clock().astimezone(request.person.timezone),
        max_chars=min(use.budget.page * _CHARS_PER_TOKEN, _MOST_CHARS),
        names=tuple(request.labels.names.items()),
    )
    recalled = await use.memory.recall(viewer, question)
    if not recalled.context:
        return "Nothing that the speaker can read in that server bears on it."
    use.answer.drew_on_a_server = True
    use.answer.used += [hit.entry for hit in recalled.hits]
    return f"<memory>\n{recalled.context}\n</memory>"
