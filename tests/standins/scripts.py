"""Scripts in which the stand-in model calls tools."""

from tests.standins.model import Reply, default_script, schema_name


def calling(*steps, then="Done."):
    """In each reply, make these calls one after another. A step may be a function of the last tool result."""

    def script(body):
        if schema_name(body):
            return default_script(body)
        results = tool_results(body)
        if len(results) >= len(steps) or not body.get("tools"):
            return then
        step = steps[len(results)]
        return Reply(calls=[step(results[-1]) if callable(step) else step])

    return script


def tool_results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def last_reply_request(server):
    return [body for body in server.requests if not schema_name(body)][-1]


async def prompt_for(chat, server, person, where, text="how is it going with you?"):
    """Ask something in an empty window, and return the prompt's system part and all the rest."""
    script, server.script = server.script, default_script
    await chat.bot._memory.log.start_afresh(where)
    await chat.say(person, text, where)
    server.script = script
    system, *rest = (message["content"] for message in last_reply_request(server)["messages"])
    return system, "\n".join(rest)
