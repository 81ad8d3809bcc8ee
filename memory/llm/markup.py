"""Keep a model family's own markup out of its answer, where the server has left it in the text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from memory.llm.leaked_calls import is_only_calls, read_calls
from memory.llm.model import Tool, ToolCall


class _Kind(Enum):
    REASONING = auto()
    CALLS = auto()
    HIDDEN = auto()
    # The part of a gpt-oss message that names its channel and recipient.
    HEADER = auto()
    # Reasoning if a closing tag follows, and otherwise the answer.
    UNDECIDED = auto()


@dataclass(frozen=True)
class _Section:
    kind: _Kind
    opener: str
    closer: re.Pattern[str]


def _section(kind: _Kind, opener: str, closer: str = "(?!)") -> _Section:
    return _Section(kind, opener, re.compile(closer, re.IGNORECASE))


_THINK = r"(?:\w{1,8}:)?(?:think|thinking|thought|reasoning)"
_CALL = r"(?:\w{1,8}:)?(?:tool_?calls?|function_calls?)"
REASONING_START = rf"<{_THINK}>|\[THINK\]|◁think▷|<\|channel>|<\|START_THINKING\|>"
REASONING_END = rf"</{_THINK}>|\[/THINK\]|◁/think▷|<channel\|>|<\|END_THINKING\|>"
_END_OF_TURN = r"<\|(?:im_end|eot_id|eot|endoftext|user|observation)\|>|<end_of_turn>|<turn\|>|<｜end▁of▁sentence｜>"
_END_OF_MESSAGE = r"<\|(?:end|call|return)\|>|(?=<\|(?:start|channel)\|>)"

_HARMONY_REASONING = _section(_Kind.REASONING, "", _END_OF_MESSAGE)
_HARMONY_CALL = _section(_Kind.CALLS, "", _END_OF_MESSAGE)
_UNOPENED_REASONING = _section(_Kind.UNDECIDED, "", REASONING_END)
_SECTIONS = (
    _section(_Kind.REASONING, REASONING_START, REASONING_END),
    # Hermes, Qwen, GLM, MiniMax, Seed, Nemotron
    _section(_Kind.CALLS, rf"<{_CALL}>", rf"</{_CALL}>"),
    # Llama, and Qwen's coders
    _section(_Kind.CALLS, r"<function=[\w.-]{1,48}>", "</function>"),
    _section(_Kind.CALLS, r"<\|python_(?:tag|start)\|>", r"<\|(?:python_end|eom_id|eot_id)\|>"),
    # Mistral
    _section(_Kind.CALLS, r"\[TOOL_CALLS\]"),
    # DeepSeek, Kimi, Granite, Phi, LFM
    _section(_Kind.CALLS, "<｜DSML｜ ?(?=[a-z])", r"</｜DSML｜ ?\w{0,9}calls>"),
    _section(_Kind.CALLS, r"<[|｜]tool.calls.(?:section_)?begin[|｜]>", r"<[|｜]tool.calls.(?:section_)?end[|｜]>"),
    _section(_Kind.CALLS, r"<[|｜]tool.call(?:.begin|_start)?[|｜]>", r"<[|｜](?:tool.call.end|/tool_call)[|｜]>"),
    # Gemma
    _section(_Kind.CALLS, r"<\|tool_call>|<start_function_call>", r"<tool_call\|>|<end_function_call>"),
    # Command
    _section(_Kind.CALLS, r"<\|START_ACTION\|>", r"<\|END_ACTION\|>"),
    # gpt-oss
    _section(_Kind.HEADER, r"<\|(?:start|channel)\|>", r"<\|(?:message|call|end)\|>"),
    # What a model makes up after its own turn
    _section(_Kind.HIDDEN, "<tool_response>", "</tool_response>"),
    _section(_Kind.HIDDEN, _END_OF_TURN),
)
_MARK = re.compile(
    "|".join(f"(?P<section{number}>{section.opener})" for number, section in enumerate(_SECTIONS))
    + rf"|(?P<unopened>{REASONING_END})|(?P<ticks>`{{1,16}})|(?P<newline>\n)"
    + rf"|</{_CALL}>|<\|im_start\|>assistant|<[|｜][\w▁]{{2,40}}[|｜]>",
    re.IGNORECASE,
)
# No mark, with the characters after it that are looked at, is longer.
_MARK_CHARS = 64
_MARK_START = re.compile("[<[◁`]")
_AFTER_A_MENTION = re.compile(r""" [^\W\d_]| [(—–-]|[,.;:?!)*"”'’…]""")
_BEFORE_A_MENTION = frozenset(" (*\"“'‘")
_FENCE_TICKS = 3
# A tag alone is shorter.
_QUOTE_CHARS = 12

# A server that drops special tokens runs gpt-oss's channel names into the text.
_BARE_HARMONY = r"analysis[A-Z]|assistant(?:analysis|commentary|final)|commentary to="
_BARE_HEADER = re.compile(
    r"(?:\A|assistant)(analysis|commentary|final)( to=[\w.]{1,64}?(?=(?: ?json)?\s?\{)(?: ?json)?)?"
)
_BARE_PROOF = re.compile("assistant(?:final|commentary)|to=functions")
# Llama and Gemma write a call with no mark at all, as their whole answer.
_BARE_CALL = r"""\[?\s{0,8}\{\s{0,8}["'](?:name|type)|\[\w{1,48}\(|```tool_(?:code|call)"""
_BARE = re.compile(f"(?P<harmony>{_BARE_HARMONY})|{_BARE_CALL}")
_BARE_STARTS = ("{", "[", "`", "analysis", "assistant", "commentary")


class MarkupFilter:
    """Splits text that arrives in pieces into the answer and tool calls, and drops reasoning and control tokens.

    A mark in code, or set like a word in a sentence, is being talked about and stays. So does a call that stands in the
    `prompt`, since whoever wrote it there must not act for the asker. Some templates write the opening tag of reasoning
    themselves: with `hold`, all text waits for the closing tag or the end.
    """

    def __init__(self, tools: Sequence[Tool] = (), prompt: str = "", *, hold: bool = False) -> None:
        self.calls: list[ToolCall] = []
        # Whether the text held a call, even one that cannot be made.
        self.called = False
        # Whether reasoning was closed that was never opened. The text returned before that was not the answer.
        self.unopened = False
        self._tools = tools
        self._prompt = prompt
        self._reasoned = False
        self._section = _UNOPENED_REASONING if hold else None
        self._inside: list[str] = []
        self._opening: list[str] | None = []
        self._bare: re.Match[str] | None = None
        self._pending = ""
        self._shown: list[str] = []
        self._last = ""
        self._ticks = 0

    @property
    def open_fence(self) -> str:
        """What closes the code block that the text has ended in, if any."""
        return "`" * self._ticks if self._ticks >= _FENCE_TICKS else ""

    def feed(self, piece: str) -> str:
        """Return the text that is now known to be part of the answer."""
        if self._opening is not None:
            self._opening.append(piece)
            if self._bare:
                return ""
            piece = "".join(self._opening).lstrip()
            self._opening, self._bare = [piece], _BARE.match(piece)
            may_be_bare = any(piece.startswith(start) or start.startswith(piece) for start in _BARE_STARTS)
            if self._bare or (may_be_bare and len(piece) < _MARK_CHARS):
                return ""
            self._opening = None
        self._read(self._pending + piece, ended=False)
        return self._take()

    def finish(self, *, cut_off: bool = False) -> str:
        """Return what was held back in case a mark followed."""
        self._read(self._pending + self._unbare("".join(self._opening or ()), cut_off=cut_off), ended=True)
        # After a cut, held text may be reasoning, and a call is not whole.
        if self._section is _UNOPENED_REASONING and not cut_off:
            self._section = None
            self._read("".join(self._inside), ended=True)
        if self._section and not cut_off:
            self._close()
        return self._take()

    def _unbare(self, text: str, *, cut_off: bool) -> str:
        """Deal with an answer that began like markup with no marks."""
        if not self._bare:
            return text
        if self._bare["harmony"]:
            proved = cut_off or _BARE_PROOF.search(text)
            return _BARE_HEADER.sub(_marked_header, text) if proved else text
        if is_only_calls(text) and not self._quotes(text) and (calls := read_calls(text, self._tools)):
            self.calls, self.called = calls, True
            return ""
        return text

    def _read(self, text: str, *, ended: bool) -> None:
        sure = len(text) if ended else len(text) - _MARK_CHARS
        at = 0
        while at < len(text):
            if self._section:
                closer = self._section.closer.search(text, at)
                end = closer.start() if closer else max(at, sure)
                self._inside.append(text[at:end])
                at = closer.end() if closer else end
                if not closer:
                    break
                self.unopened |= self._section is _UNOPENED_REASONING
                self._close(closer[0])
                continue
            unsure = _MARK_START.search(text, max(at, sure))
            end = unsure.start() if unsure else len(text)
            mark = _MARK.search(text, at)
            if not mark or mark.start() >= end:
                self._show(text[at:end])
                at = end
                break
            self._show(text[at : mark.start()])
            at = mark.end()
            self._at_mark(mark)
        self._pending = text[at:]

    def _at_mark(self, mark: re.Match[str]) -> None:
        name = mark.lastgroup or ""
        section = _SECTIONS[int(name.removeprefix("section"))] if name.startswith("section") else None
        if name == "ticks":
            self._count_ticks(len(mark[0]))
        elif name == "newline" and not self.open_fence:
            self._ticks = 0
        if name in ("ticks", "newline") or self._ticks or self._mentioned(mark, section):
            self._show(mark[0])
        elif name == "unopened" and not self._reasoned:
            self.unopened, self._reasoned, self._shown, self._last = True, True, [], ""
        elif section:
            self._section, self._inside = section, [mark[0]]

    def _mentioned(self, mark: re.Match[str], section: _Section | None) -> bool:
        after = mark.string[mark.end() : mark.end() + 2]
        # No call begins with prose, so its mark is a word wherever it stands, and in scripts that have no spaces.
        if section and section.kind is _Kind.CALLS:
            return bool(_AFTER_A_MENTION.match(after)) or not after[:1].isascii()
        return self._last in _BEFORE_A_MENTION and bool(_AFTER_A_MENTION.match(after))

    def _count_ticks(self, run: int) -> None:
        if not self._ticks:
            self._ticks = run
        elif run == self._ticks or run > self._ticks >= _FENCE_TICKS:
            self._ticks = 0

    def _close(self, closer: str = "") -> None:
        kind, text = self._section and self._section.kind, "".join(self._inside)
        self._section, self._inside = None, []
        self._reasoned |= kind in (_Kind.REASONING, _Kind.UNDECIDED)
        if kind is _Kind.HEADER and closer == "<|message|>":
            self._inside = [text]
            self._section = _HARMONY_CALL if "to=" in text else _HARMONY_REASONING if "analysis" in text else None
        elif kind is _Kind.CALLS or (kind is _Kind.HEADER and "to=" in text):
            if self._quotes(text):
                self._show(text + closer)
                return
            self.called = True
            self.calls += read_calls(text + closer, self._tools)

    @cached_property
    def _prompt_letters(self) -> str:
        return _letters(self._prompt)

    def _quotes(self, call: str) -> bool:
        letters = _letters(call)
        return len(letters) > _QUOTE_CHARS and letters in self._prompt_letters

    def _show(self, text: str) -> None:
        text = text if self._last else text.lstrip()
        self._last = text[-1:] or self._last
        self._shown.append(text)

    def _take(self) -> str:
        text, self._shown = "".join(self._shown), []
        return text


def _marked_header(header: re.Match[str]) -> str:
    return f"<|channel|>{header[1]}{(header[2] or '').removesuffix('json')}<|message|>"


def _letters(text: str) -> str:
    """Leave out what quoting a text in a prompt can change."""
    return re.sub(r"\W+", "", text.replace("\\n", ""))
