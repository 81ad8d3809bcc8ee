"""Read tool calls that a model wrote as text, in the notation of any of the main families."""

import ast
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from memory.llm.json_text import objects_in, read_json
from memory.llm.model import Tool, ToolCall, schema_of

Found = Iterator[tuple[object, object]]

_FUNCTION = re.compile(r'<function=([\w.-]{1,64})>|invoke name="([\w.-]{1,64})">|<tool_call>\s{0,8}([\w.-]{1,64})')
_PARAMETER = re.compile(
    r'<parameter=(\w{1,64})>|parameter name="(\w{1,64})"[^<>]{0,32}>|<arg_key>(\w{1,64})</arg_key>\s{0,8}<arg_value>'
)
_PARAMETER_END = re.compile("</(?:｜DSML｜ ?)?parameter>|</arg_value>")
_GEMMA_QUOTE = re.compile(r'<\|"\|>|<escape>')
_PYTHON_START = re.compile(r"\[?\b\w{1,64}\(")
_CALL_ID_CHARS = 9


def new_call_id() -> str:
    """Mistral takes only ids of nine letters and digits."""
    return secrets.token_hex(_CALL_ID_CHARS)[:_CALL_ID_CHARS]


def is_only_calls(text: str) -> bool:
    """Tell whether an answer that begins like a call has no prose after it."""
    return text.rstrip().removesuffix("```").rstrip().endswith(("}", "]", ")"))


def read_calls(text: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """Return the whole calls to these tools that a piece of markup holds."""
    offered = {tool.name: tool for tool in tools}
    python, brace = _PYTHON_START.search(text), text.find("{")
    if _PARAMETER.search(text) or (brace < 0 and not python):
        found = _tagged(text, offered)
    elif python and not 0 <= brace < python.start():
        found = _python(text[python.start() : max(text.rfind(")"), text.rfind("]")) + 1])
    else:
        found = _json(text, offered)
    calls = []
    # Python's parser raises MemoryError for deep nesting.
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        for name, arguments in found:
            if isinstance(name, str) and name in offered and isinstance(arguments, dict):
                calls.append(ToolCall(new_call_id(), name, json.dumps(arguments, ensure_ascii=False)))
    return calls


def _tagged(text: str, offered: Mapping[str, Tool]) -> Found:
    """Qwen's coders, GLM, DeepSeek and MiniMax put each argument between tags."""
    for name, body in _named_parts(_FUNCTION, text):
        if name in offered:
            properties = schema_of(offered[name].arguments).get("properties", {})
            yield name, {key: _value(rest, properties.get(key, {})) for key, rest in _named_parts(_PARAMETER, body)}


def _named_parts(start: re.Pattern[str], text: str) -> Iterator[tuple[str, str]]:
    starts = list(start.finditer(text))
    for match, end in zip(starts, [*(match.start() for match in starts[1:]), len(text)], strict=False):
        yield next(filter(None, match.groups())), text[match.end() : end]


def _value(text: str, schema: Mapping[str, Any]) -> object:
    """Only the schema tells whether `42` between tags is a number."""
    value, _ = _PARAMETER_END.split(text, maxsplit=1)
    if schema.get("type") != "string":
        with suppress(ValueError):
            return json.loads(value)
    return value.strip("\n")


def _json(text: str, offered: Mapping[str, Tool]) -> Found:
    """An object is a whole call, or the arguments of a tool that is named just before it."""
    parts = _GEMMA_QUOTE.split(text)
    text = "".join(json.dumps(part) if number % 2 else part for number, part in enumerate(parts))
    after = 0
    for start, end in objects_in(text):
        data = read_json(text[start:end])
        if names := [word for word in re.findall(r"[\w-]+", text[after:start]) if word in offered]:
            yield names[-1], data
        elif isinstance(data, dict):
            call = data["function"] if isinstance(data.get("function"), dict) else data
            arguments = call.get("arguments", call.get("parameters", {} if len(call) == 1 else None))
            name = call.get("name", call.get("tool_name"))
            yield name, read_json(arguments) if isinstance(arguments, str) else arguments
        after = end


def _python(text: str) -> Found:
    """Llama 3.2 and 4, Gemma 3 and LFM write Python, which is parsed and never run."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call) and not node.args:
            name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", None)
            yield name, {keyword.arg: _literal(keyword.value) for keyword in node.keywords}


def _literal(node: ast.expr) -> object:
    return json.loads(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)
