"""Memory for a community's chat: who said what, where it may be repeated, and how to forget it.

The names exported here are the library's public surface.
"""

from memory.errors import MnemobotError
from memory.llm.connect import ModelSettings, open_model
from memory.memory import Memory
from memory.records import Message, Place, Question, Viewer, Visibility

__all__ = [
    "Memory",
    "Message",
    "MnemobotError",
    "ModelSettings",
    "Place",
    "Question",
    "Viewer",
    "Visibility",
    "open_model",
]
