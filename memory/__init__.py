"""Memory for a community's chat: who said what, where it may be repeated, and how to forget it.

The names exported here are the library's public surface.
"""

from memory.api.erasure import OtherShards
from memory.budgets import Limits
from memory.errors import MnemobotError
from memory.llm.client import open_model
from memory.llm.model import ChatModel
from memory.llm.settings import ModelSettings
from memory.memory import Memory
from memory.records.entries import Audience, Message, Place, Question, Role, Viewer, Visibility
from memory.records.facts import Fact
from memory.records.results import Added, Consolidated, Erased, Recalled
from memory.records.rights import Rank

__all__ = [
    "Added",
    "Audience",
    "ChatModel",
    "Consolidated",
    "Erased",
    "Fact",
    "Limits",
    "Memory",
    "Message",
    "MnemobotError",
    "ModelSettings",
    "OtherShards",
    "Place",
    "Question",
    "Rank",
    "Recalled",
    "Role",
    "Viewer",
    "Visibility",
    "open_model",
]
