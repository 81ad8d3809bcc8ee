"""What a model proposes, and the schemas that it proposes in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from memory.facts import About, Change, Fact
from memory.policy import Policy
from memory.records import Entry


@dataclass(frozen=True)
class Setting:
    """A workspace's policy, and the facts that hold in a place. They guide keys and retractions, and prove nothing."""

    policy: Policy
    known: Sequence[Fact] = ()


@dataclass(frozen=True)
class Proposal:
    """A fact that a model saw in some messages, before the gate has judged it."""

    key: str
    value: str
    # The messages said to state it, oldest first; never empty.
    messages: tuple[Entry, ...]
    about: About = About.PERSON
    # A thing's name, or a person's if it is not the speaker.
    name: str = ""
    change: Change = Change.SET
    # An ISO date, if the model saw an end.
    until: str = ""
    sure: bool = True


ONESELF = ("", "me", "i", "myself", "self", "personal", "speaker", "the speaker", "user", "the user", "author")
_ABOUT = {
    **dict.fromkeys(ONESELF, "speaker"),
    **dict.fromkeys(("workspace", "server", "team", "community"), "workspace"),
    **dict.fromkeys(("thing", "project", "event"), "thing"),
    "channel": "channel",
    "person": "person",
}
_CHANGES = {"add": "add", "append": "add", **dict.fromkeys(("retract", "remove", "delete", "end"), "retract")}


def _hide_defaults(schema: dict[str, Any]) -> None:
    """Strict structured output refuses `default`, yet a lax server may leave any field out."""
    for field in schema["properties"].values():
        field.pop("default", None)


class Shape(BaseModel):
    """The base of every answer and tool argument here."""

    model_config = ConfigDict(json_schema_extra=_hide_defaults, coerce_numbers_to_str=True)


class Remember(Shape):
    """One fact."""

    key: str = Field(description="What the value is, specific, in English snake_case: home_city, dog_name.")
    value: str = Field(description="A few words copied exactly from the message.")
    about: Literal["speaker", "person", "channel", "workspace", "thing"] = "speaker"
    name: str = Field("", description="The thing's or other person's name, else empty.")
    change: Literal["set", "add", "retract"] = Field("set", description="add: one more of a list. retract: it ended.")
    until: str = Field("", description="YYYY-MM-DD, the last day of a temporary fact, else empty.")

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: object) -> object:
        """Accept the near misses of models that are not held to the schema."""
        if not isinstance(given, dict):
            return given
        data = {name.lower(): value for name, value in given.items() if value is not None}
        if "value" in given:
            data.setdefault("value", "")
        about = str(data.get("about", data.get("subject", ""))).strip()
        data["about"] = _ABOUT.get(about.lower(), "thing")
        if about.lower() not in _ABOUT:
            data.setdefault("name", about)
        data["change"] = _CHANGES.get(str(data.get("change")).lower(), "set")
        if isinstance(value := data.get("value"), list | bool):
            data["value"] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        return data

    def proposal(self, messages: tuple[Entry, ...], *, sure: bool = True) -> Proposal:
        about = About.PERSON if self.about == "speaker" else About(self.about)
        name = "" if self.about == "speaker" else self.name
        return Proposal(self.key, self.value, messages, about, name, Change(self.change), self.until, sure)


class Noted(Remember):
    """One fact, and where it stands."""

    lines: list[int] = Field(default_factory=list, description="Numbers of the lines that state or settle it.")
    sure: bool = True

    @field_validator("lines", mode="before")
    @classmethod
    def _listed(cls, lines: object) -> object:
        return lines if isinstance(lines, list) else [lines]
