"""What Discord refuses: its documented limits, and its OpenAPI specification where a copy is at hand."""

import gzip
import json
import re
from functools import cache, lru_cache
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from tests.standins.discord.world import COMPONENTS_V2

SPEC = Path(__file__).parents[4] / "shared/specs/discord-openapi.json.gz"


class RefusedError(Exception):
    def __init__(self, message, status=400, code=50035):
        super().__init__(message)
        self.status, self.code = status, code


def require(condition, message, status=400, code=50035):
    if not condition:
        raise RefusedError(message, status, code)


def length(text):
    return len((text or "").encode("utf-16-le")) // 2


def walk(components):
    for component in components or ():
        yield component
        yield from walk(component.get("components"))
        yield from walk([component[key] for key in ("component", "accessory") if key in component])


def check_message(body, files=()):
    components = list(walk(body.get("components")))
    require((body.get("content") or "").strip() or components or files, "Cannot send an empty message", code=50006)
    require(length(body.get("content")) <= 2000, "Content is over 2,000 characters")
    if body.get("flags", 0) & COMPONENTS_V2:
        require(not body.get("content") and not body.get("embeds"), "Components V2 exclude content and embeds")
    else:
        require(all(c["type"] in (1, 2) for c in components), "These components need the Components V2 flag")
        require(len(body.get("components") or ()) <= 5, "Over 5 action rows")
    require(len(components) <= 40, "Over 40 components")
    texts = [c["content"] for c in components if c["type"] == 10]
    require(all(texts) and sum(map(length, texts)) <= 4000, "Text is empty or over 4,000 characters")
    require(all(1 <= len(c["components"]) <= 5 for c in components if c["type"] == 1), "A row holds 1 to 5 buttons")
    buttons = [c for c in components if c["type"] == 2]
    require(all(1 <= length(b["label"]) <= 80 and 1 <= length(b["custom_id"]) <= 100 for b in buttons), "Bad button")
    require(len({button["custom_id"] for button in buttons}) == len(buttons), "Custom ids are repeated")
    shown = [c["file"]["url"].removeprefix("attachment://") for c in components if c["type"] == 13]
    require(set(shown) <= set(files), "A file component names no attachment")


def check_modal(modal):
    require(1 <= length(modal["title"]) <= 45 and 1 <= length(modal["custom_id"]) <= 100, "Bad title or id")
    require(1 <= len(modal["components"]) <= 5, "A modal holds 1 to 5 components")
    for label in modal["components"]:
        box = label["component"]
        require(1 <= length(label["label"]) <= 45, "A label is over 45 characters")
        require(length(box.get("value")) <= box.get("max_length", 4000) <= 4000, "An input is over its limit")
        require(box.get("min_values", 1) or box.get("required") is False, "A required menu needs one value")
        require(len(box.get("default_values") or ()) <= box.get("max_values", 1) <= 25, "A menu is over its limit")


def check_choices(choices):
    require(len(choices) <= 25, "Over 25 choices")
    require(all(1 <= length(c["name"]) <= 100 and length(str(c["value"])) <= 100 for c in choices), "Bad choice")


def check_command(command):
    if command["type"] == 3 and "contexts" in command:
        require(1 <= length(command["name"]) <= 32 and not command.get("description"), "Bad menu item")
        return
    options = command.get("options", [])
    require(re.fullmatch(r"[-_a-z0-9]{1,32}", command["name"]), f"Bad name {command['name']}")
    require(1 <= length(command["description"]) <= 100, f"Bad description of {command['name']}")
    require(len({option["name"] for option in options}) == len(options) <= 25, "Too many or repeated options")
    required = [bool(option.get("required")) for option in options]
    require(required == sorted(required, reverse=True), "Required options must come first")
    require(not (command.get("choices") and command.get("autocomplete")), "Choices exclude autocomplete")
    check_choices(command.get("choices", []))
    require(_size(command) <= 8000, f"{command['name']} is over 8,000 characters in all")
    for option in options:
        check_command(option)


def _size(part):
    own = sum(len(str(part.get(key, ""))) for key in ("name", "description", "value"))
    return own + sum(map(_size, [*part.get("options", []), *part.get("choices", [])]))


@cache
def _spec():
    return json.loads(gzip.decompress(SPEC.read_bytes())) if SPEC.exists() else None


def check_against_spec(method, route, body):
    if (spec := _spec()) is None:
        return
    require(method.lower() in spec["paths"].get(route, {}), f"{method} {route} is not in the specification")
    if body is not None:
        error = _violation(method.lower(), route, json.dumps(body))
        require(error is None, error and f"{error.json_path}: {error.message}")


@lru_cache(maxsize=64)
def _violation(method, route, text):
    schema = _spec()["paths"][route][method]["requestBody"]["content"]["application/json"]["schema"]
    validator = Draft202012Validator(schema | {"components": _spec()["components"]})
    return best_match(validator.iter_errors(_with_string_ids(json.loads(text))))


def _with_string_ids(body):
    """The specification has ids as strings. Discord takes integers too, and discord.py sends those in a few places."""
    if isinstance(body, dict):
        reference = body.get("message_reference", {})
        reference.update({key: str(value) for key, value in reference.items() if key.endswith("_id")})
        for component in walk((body.get("data") or {}).get("components")):
            for default in component.get("default_values") or ():
                default["id"] = str(default["id"])
        if "recipient_id" in body:
            body["recipient_id"] = str(body["recipient_id"])
        for attachment in body.get("attachments", ()):
            attachment["id"] = str(attachment["id"])
        if users := body.get("allowed_mentions", {}).get("users"):
            users[:] = map(str, users)
    return body
