"""Read a server's refusal, and choose what to send next.

Its words can quote the prompt or the key, so they are matched and never repeated.
"""

import re
from collections.abc import Set
from dataclasses import dataclass, replace

from memory.llm.model import ModelError, ModelUnavailableError
from memory.llm.quirks import Quirk
from memory.llm.request import ModelRequest, without_calls

NO_CREDIT = re.compile(r"insufficient_quota|credit.balance|(usage|spend)_limit_exceeded|insufficient (credit|balance)")
BAD_KEY = re.compile(r"invalid.api.key|api.key.(not.valid|invalid|expired)|valid api key")
UNKNOWN_MODEL = re.compile(
    r"model_not_found|not a valid model|(invalid|unknown) model|model\S{0,99} \S{1,99} (is )?not found"
)
OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum (context|model) length|(prompt|input) is too long"
    r"|exceeds? the (\w+ )?context|context length is only|input token count.*exceeds|context (size|length) of"
)
STATED_LIMIT = re.compile(
    r"(?:n_ctx|(?:context|model) (?:length|size|window)(?: is| of)?(?: only)?|tokens allowed|tokens >|limit of)"
    r"\W{1,3}(\d{3,8})"
)
AGAINST_RULES = re.compile(r"invalid_prompt|content.(filter|policy|management)|usage polic|moderation|flagged")
# OpenAI and Groq answer with 400 when it is the model that has failed.
CAP_SPENT = re.compile(r"output limit was reached|max completion tokens reached")
BAD_GENERATION = re.compile(r"failed_generation|tool_use_failed|json_validate_failed")
CAP = re.compile(r"max_(completion_|output_|new_)?tokens")
# OpenRouter refuses a feature with 404, and llama.cpp and Ollama with 500.
REFUSES_A_FEATURE = re.compile(r"support|multimodal|vision|image|unknown variant|--jinja|must alternate")
LINK = re.compile(r"https?://\S+")
# The words may quote a whole prompt.
WORDS_READ = 4000
# From what is best given up to what is worst: the first wins where a message names two.
MENTIONS = {
    Quirk.NEEDS_RESPONSES: re.compile(r"v1/responses|responses (api|endpoint)"),
    Quirk.NO_STREAM_OPTIONS: re.compile(r"stream_options|include_usage"),
    Quirk.NO_MAX_TOKENS: re.compile(r"max_tokens.{0,40}not support|(unsupported|unrecogni|unknown).{0,60}max_tokens"),
    Quirk.NO_REASONING_EFFORT: re.compile(r"reasoning|\bthink"),
    Quirk.NO_STORE: re.compile(r"\bstore\b"),
    Quirk.NO_TOOL_CHOICE: re.compile(r"tool.choice"),
    Quirk.NEEDS_ALTERNATION: re.compile(r"alternat|successive|consecutive"),
    Quirk.NO_SYSTEM: re.compile(r"\bsystem\b|developer instruction"),
    Quirk.NO_IMAGES: re.compile(r"image|multimodal|vision|content must be a string"),
    Quirk.NO_JSON_SCHEMA: re.compile(r"(response|text).format|json.schema|structured output|grammar"),
    Quirk.NO_JSON_OBJECT: re.compile(r"(response|text).format|json.object|json mode"),
    Quirk.NO_TOOLS: re.compile(r"\btool|function.call"),
}
MIN_CAP_TOKENS = 256


@dataclass
class RefusalError(Exception):
    """An error that a server sent. `words` is in lower case."""

    status: int
    words: str

    def __str__(self) -> str:
        return f"HTTP {self.status}"

    @property
    def overflow(self) -> bool:
        return self.status != 429 and bool(OVERFLOW.search(self.words))

    def stated_limit(self, prompt: str) -> int | None:
        """Return the context size that the server names, unless it may only be quoting the prompt."""
        match = STATED_LIMIT.search(self.words)
        return int(match[1]) if match and match[0] not in prompt.lower() else None

    @property
    def too_large(self) -> bool:
        return self.status == 413

    @property
    def no_such_path(self) -> bool:
        return self.status in {404, 405, 501}

    @property
    def against_rules(self) -> bool:
        return self.status in {400, 403, 422} and bool(AGAINST_RULES.search(self.words))

    @property
    def cap_spent(self) -> bool:
        return self.status == 400 and bool(CAP_SPENT.search(self.words))

    @property
    def bad_generation(self) -> bool:
        return self.status == 400 and bool(BAD_GENERATION.search(self.words))

    @property
    def about_cap(self) -> bool:
        return bool(CAP.search(self.words))

    @property
    def about_content(self) -> bool:
        """Whether the cause is plainly this request's own, so that no probe is needed."""
        return self.too_large or self.against_rules or self.bad_generation

    @property
    def about_request(self) -> bool:
        """Whether a different request might be accepted."""
        if any(pattern.search(self.words) for pattern in (NO_CREDIT, BAD_KEY, UNKNOWN_MODEL)):
            return False
        if self.status in {404, 500, 501}:
            return bool(self.named and REFUSES_A_FEATURE.search(self.words))
        return self.status in {400, 422} or self.about_content

    @property
    def named(self) -> list[Quirk]:
        """The quirks that the message hints at, which only orders the probes."""
        return [quirk for quirk, pattern in MENTIONS.items() if pattern.search(self.words)]

    def explain(self, server: str, model: str, choices: str = "") -> ModelError:
        """Return the error for the operator, with its cure."""
        if self.status == 402 or NO_CREDIT.search(self.words):
            cause = "says that the account is out of credit. Add credit or raise its spending limit."
        elif self.status == 401 or BAD_KEY.search(self.words):
            cause = "refused the key. Check OPENAI_API_KEY."
        elif self.against_rules:
            return ModelError(f"The model server at {server} refused this prompt under its content rules.")
        elif self.status == 403:
            cause = "denied access. Check that OPENAI_API_KEY may use this model."
        elif self.status == 429:
            cause = "is rate limiting requests. Wait, or raise the account's rate limit."
        elif UNKNOWN_MODEL.search(self.words) or (self.status == 404 and "model" in self.words):
            cause = f"has no model {model!r}. Check MNEMOBOT_MODEL and MNEMOBOT_BACKGROUND_MODEL."
            cause += f" It lists {choices}." if choices else ""
        elif self.status in {404, 405}:
            cause = "has no chat completions at that path. Check OPENAI_BASE_URL; most end in /v1."
        elif self.status >= 500 or self.status == 408:
            cause = f"failed with HTTP {self.status}. Try again later, or read the server's log."
        else:
            return ModelError(f"The model server at {server} refused a request with HTTP {self.status}. Read its log.")
        return ModelUnavailableError(f"The model server at {server} {cause}")


def read_refusal(status: int, body: object) -> RefusalError:
    """Read an error body of any provider's shape. Under HTTP 200 the real status, if any, is its `code`."""
    error = body[0] if isinstance(body, list) and body else body
    if isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    words = LINK.sub("", _words(error)[:WORDS_READ].lower())
    return RefusalError(_status_within(error, words) if status == 200 else status, words)


def _status_within(error: object, words: str) -> int:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    if "rate_limit" in words:
        return 429
    return 400 if re.search("invalid_|image_", words) or BAD_GENERATION.search(words) else 502


def _words(value: object) -> str:
    if isinstance(value, dict):
        # Validation errors echo the whole request as `input`, which would name every parameter.
        return " ".join(f"{key} {_words(item)}" for key, item in value.items() if key != "input")
    return " ".join(map(_words, value)) if isinstance(value, list) else str(value)


def next_attempt(request: ModelRequest, refusal: RefusalError, known: Set[Quirk]) -> ModelRequest | None:
    """Return the request to try next, without the likeliest cause, or None. Nothing is learned from it."""
    quirks = known | request.quirks
    has_images = bool(request.images) and Quirk.NO_IMAGES not in quirks
    again = None if request.repeated else replace(request, repeated=True)
    if refusal.against_rules or refusal.too_large:
        return _giving_up(request, Quirk.NO_IMAGES) if has_images else None
    if refusal.bad_generation and again:
        return again
    if refusal.about_cap and request.cap > MIN_CAP_TOKENS:
        shorter = request.max_tokens if request.reasoning_tokens else request.max_tokens // 2
        return replace(request, max_tokens=shorter, reasoning_tokens=0)
    # Pictures that came before a call have been accepted once.
    if any(turn.calls for turn in request.turns) and Quirk.NO_TOOLS not in quirks:
        return replace(request, turns=without_calls(request.turns))
    if has_images:
        return _giving_up(request, Quirk.NO_IMAGES)
    parts = {Quirk.NO_JSON_SCHEMA, Quirk.NO_JSON_OBJECT} if request.answer else set()
    parts |= {Quirk.NEEDS_ALTERNATION, Quirk.NO_TOOLS} if request.tools else {Quirk.NEEDS_ALTERNATION}
    named = next((quirk for quirk in refusal.named if quirk in parts - quirks), None)
    # The refusal may have been chance, which is cheaper to rule out than to answer without tools.
    return again or (_giving_up(request, named) if named else None)


def _giving_up(request: ModelRequest, quirk: Quirk) -> ModelRequest:
    return replace(request, quirks=request.quirks | {quirk})
