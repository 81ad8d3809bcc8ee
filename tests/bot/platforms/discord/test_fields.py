"""Each field of a message in Discord's OpenAPI description is read, or left out for a reason."""

import gzip
import json

import pytest

from bot.platforms.discord import text
from tests.standins.discord.limits import SPEC

pytestmark = pytest.mark.skipif(not SPEC.exists(), reason="no copy of Discord's OpenAPI description is at hand")

# A bare name holds for every schema.
NOT_TRANSLATED = {
    "the adapter reads it through discord.py": """
        Message.type Message.author Message.mentions Message.mention_roles Message.mention_channels Message.webhook_id
        Message.message_reference Message.referenced_message Message.interaction_metadata Message.edited_timestamp
        MinimalContentMessage.mentions""",
    "it is an id, or an app's own value": """
        id channel_id guild_id application_id attachment_id custom_id sku_id pack_id nonce position resolved
        StringSelectOption.value MessageInteraction.type MinimalContentMessage.type""",
    "it says how a thing looks or behaves": """
        width height color accent_color style spacing divider spoiler disabled animated placeholder_version flags tts
        icon_url proxy_icon_url format_type ephemeral pinned waveform duration_secs min_values max_values channel_types
        default default_values inline layout_type MessageAttachment.placeholder MessageEmbedImage.placeholder
        me me_burst me_voted burst_colors count_details""",
    "the text shows it already": """
        mention_everyone MinimalContentMessage.mention_roles Message.timestamp Message.stickers MessageEmbed.provider
        MinimalContentMessage.stickers MessageEmbedAuthor.url MessageInteraction.name_localized""",
    "only Discord's own copy is fetched": "MessageEmbedImage.url UnfurledMedia.url MessageAttachment.proxy_url",
    "it belongs to a notice of Discord's": "call role_subscription_data purchase_notification",
    "it is said with the thread": "Message.thread",
    "it tells where a thing came from, not what it says": """
        application lobby_member clip_created_at clip_participants MessageInteraction.user
        MinimalContentMessage.timestamp MinimalContentMessage.edited_timestamp""",
}
# Named as unread, whatever is in them. A text input is part of a form, and never of a message.
NAMED = {"MessageEmbedVideo", "MessageActivity", "CustomClientTheme", "TextInputComponent"}


class Watched(dict):
    """An object that notes which of its fields are looked at."""

    def __init__(self, name, fields, read):
        super().__init__(fields)
        self._name, self._read = name, read

    def __getitem__(self, key):
        self._read.add(f"{self._name}.{key}")
        return super().__getitem__(key)

    def get(self, key, default=None):
        self._read.add(f"{self._name}.{key}")
        return super().get(key, default)


class Sample:
    """Makes a message that has every field, and every kind of item in each list."""

    def __init__(self, schemas):
        self._schemas = schemas
        self._ignored = {name for names in NOT_TRANSLATED.values() for name in names.split()}
        self.expected, self.read = set(), set()

    def of(self, schema, name=""):
        """Return a value for each of a schema's alternatives."""
        if "$ref" in schema and "enum" not in schema:
            name = schema["$ref"].rpartition("/")[2]
            return self.of(self._schemas[name], name.removesuffix("Response"))
        if "enum" in schema or "const" in schema:
            return schema.get("enum", [schema.get("const")])
        if "oneOf" in schema:
            return [value for each in schema["oneOf"] if each.get("type") != "null" for value in self.of(each)]
        if "properties" in schema:
            return self._objects(name, schema["properties"])
        if "items" in schema:
            return [self.of(schema["items"])]
        return ["1" if "string" in schema["type"] else 1]

    def _objects(self, name, properties):
        if name in NAMED:
            return [{"type": -1}]
        wanted = [key for key in properties if not {key, f"{name}.{key}"} & self._ignored]
        self.expected |= {f"{name}.{key}" for key in wanted}
        choices = {key: self.of(properties[key]) for key in wanted}
        count = max((len(values) for values in choices.values() if isinstance(values[0], dict)), default=1)
        picked = [{key: values[n % len(values)] for key, values in choices.items()} for n in range(count)]
        return [Watched(name, fields, self.read) for fields in picked]


def unread_fields(schemas):
    sample = Sample(schemas)
    [message] = sample.of({"$ref": "MessageResponse"})
    text.content_of(message, lambda *_: None, by_app=True)
    text.tally_of(message)
    return sorted(sample.expected - sample.read)


@pytest.fixture
def schemas():
    return json.loads(gzip.decompress(SPEC.read_bytes()))["components"]["schemas"]


def test_every_field_is_read_or_knowingly_left_out(schemas):
    assert unread_fields(schemas) == []


def test_new_field_is_noticed(schemas):
    schemas["PollAnswerResponse"]["properties"]["hint"] = {"type": "string"}
    assert unread_fields(schemas) == ["PollAnswer.hint"]
