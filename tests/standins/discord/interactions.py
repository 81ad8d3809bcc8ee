"""An interaction from its creation to its answer."""

import time
from dataclasses import dataclass, field

from tests.standins.discord import limits
from tests.standins.discord.limits import require, walk
from tests.standins.discord.world import EPHEMERAL, Channel, Message, User, snowflake

COMMAND, COMPONENT, AUTOCOMPLETE, MODAL_SUBMIT = 2, 3, 4, 5
_ALLOWED_CALLBACKS = {COMMAND: (4, 5, 9), COMPONENT: (4, 5, 6, 7, 9), AUTOCOMPLETE: (8,), MODAL_SUBMIT: (4, 5, 6, 7)}
ACKNOWLEDGE_SECONDS = 3
TEXT_INPUT = 4


@dataclass(eq=False)
class Answer:
    """What a user sees after an interaction: messages, a modal, or choices."""

    type: int
    user: User
    channel: Channel = field(repr=False)
    source: Message | None = None
    id: str = field(default_factory=snowflake)
    created: float = field(default_factory=time.monotonic)
    callback: int | None = None
    answered: bool = False
    messages: list[Message] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    modal: dict | None = None
    choices: list[str] | None = None

    @property
    def ephemeral(self):
        return all(message.extra["flags"] & EPHEMERAL for message in self.messages)

    @property
    def text(self):
        texts = [message.content for message in self.messages]
        return "\n".join(filter(None, texts + [c["content"] for c in self._components() if c["type"] == 10]))

    @property
    def buttons(self):
        """Custom ids by label."""
        return {c["label"]: c["custom_id"] for c in self._components() if c["type"] == 2}

    @property
    def fields(self):
        """The modal's prefilled values by id."""
        return {box["custom_id"]: _prefilled(box) for box in self.inputs}

    @property
    def inputs(self):
        return [label["component"] for label in self.modal["components"]]

    def _components(self):
        return [component for message in self.messages for component in walk(message.extra.get("components"))]

    def acknowledge(self, body, bot):
        require(time.monotonic() - self.created <= ACKNOWLEDGE_SECONDS, "Unknown interaction", 404, 10062)
        require(self.callback is None, "Interaction has already been acknowledged", code=40060)
        kind, data = body["type"], body.get("data") or {}
        require(kind in _ALLOWED_CALLBACKS[self.type], f"Callback {kind} does not suit this interaction")
        if kind == 8:
            limits.check_choices(data["choices"])
            self.choices = [choice["value"] for choice in data["choices"]]
        elif kind == 9:
            limits.check_modal(data)
            self.modal = data
        elif kind in (6, 7):
            require(self.source, "There is no message to update")
            self.messages = [self.source]
        else:
            self.messages = [Message(self.channel, bot, "", extra={"flags": data.get("flags", 0)})]
        if kind in (4, 7):
            self.write(self.messages[0], data, {})
        self.callback, self.answered = kind, kind not in (5, 6)

    def write(self, message, body, files):
        limits.check_message(body, files)
        # Whether a message is ephemeral is fixed when it is created.
        flags = message.extra["flags"] & EPHEMERAL | body.get("flags", 0) & ~EPHEMERAL
        message.content = body.get("content") or ""
        message.extra |= {"flags": flags, "components": body.get("components") or []}
        self.files |= files
        self.answered = True


def _prefilled(box):
    if box["type"] == TEXT_INPUT:
        return box.get("value", "")
    chosen = [option["value"] for option in box.get("options", ()) if option.get("default")]
    return chosen + [str(each["id"]) for each in box.get("default_values") or ()]


def filled(box, value):
    """What a client sends for a modal's input. A menu takes a list of values, channels or roles."""
    sent = {"type": box["type"], "custom_id": box["custom_id"]}
    if box["type"] == TEXT_INPUT:
        return sent | {"value": value}
    values = [getattr(each, "id", each) for each in value]
    assert box["min_values"] <= len(values) <= box["max_values"]
    assert "options" not in box or set(values) <= {option["value"] for option in box["options"]}
    return sent | {"values": values}


def command_data(commands, line, options, focused=None):
    """What a client sends for `/group name`, which must be registered with these options."""
    group_name, name = line.removeprefix("/").split()
    group = next(command for command in commands if command["name"] == group_name)
    command = next(option for option in group["options"] if option["name"] == name)
    declared = {option["name"]: option for option in command.get("options", [])}
    if focused:
        assert declared[focused].get("autocomplete"), f"{focused} has no autocomplete"
    else:
        assert {key for key, option in declared.items() if option.get("required")} <= set(options), "Missing option"
    given = []
    for key, value in options.items():
        kind, choices = declared[key]["type"], [choice["value"] for choice in declared[key].get("choices", [])]
        assert not choices or value in choices, f"{value} is not among the choices for {key}"
        assert isinstance(value, {3: str, 4: int, 6: User, 7: Channel}.get(kind, object)), f"Wrong type for {key}"
        given.append({"name": key, "type": kind, "value": getattr(value, "id", value), "focused": key == focused})
    return {"id": group["id"], "type": 1, "name": group_name, "options": [{"type": 1, "name": name, "options": given}]}
