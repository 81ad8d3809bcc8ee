"""Text as it may be stored: with the credentials masked that can be recognised by their form."""

import re
from dataclasses import replace

from memory.records.entries import Message

MASK = "[secret]"

# Each pattern starts at a boundary that its own body cannot contain, so a failed match is not retried from within.
_START = r"(?<![A-Za-z0-9_-])"
_TOKENS = (
    r"sk-(?=[\w-]*\d)[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter
    r"[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}",  # Stripe
    r"xox[a-z](?:\.xox[a-z])?-[\w-]{10,}|xapp-\d-[\w-]{10,}",  # Slack
    r"gh[pousr]_\w{30,}|github_pat_\w{30,}|gl(?:pat|dt|rt|ptt)-[\w-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:hf|npm|gsk|r8|dop_v1|shp(?:at|ss|ca)|lin_api|ntn)_[A-Za-z0-9]{30,}",
    r"(?:pypi-AgE|xai-|pplx-|dckr_pat_|hvs\.|AGE-SECRET-KEY-)(?=[\w-]{0,99}\d)[\w-]{24,}",
    r"mnemo_[0-9a-f]{64}",  # mnemobot's own
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # JSON Web Token
    r"[MNO][\w-]{22,27}\.[\w-]{6}\.(?=[\w-]*\d)[\w-]{27,}",  # Discord
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}",  # Telegram
)
_NAME = r"(?:api[_ -]?key|access[_-]?key|account[_-]?key|secret(?:[_-]?key)?|token|passw(?:or)?d)"
# What a pattern's first group matches is kept.
_PATTERNS = (
    # A key that was cut off is masked as far as its lines of base64 go.
    re.compile(
        r"()-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?>(?:(?!-----).)*)-----END [A-Z0-9 ]{0,40}-----|(?>(?:(?>(?:\s|\\n)*)[A-Za-z0-9+/=]{16,}+)*))",
        re.DOTALL,
    ),
    re.compile(rf"(){_START}(?:{'|'.join(_TOKENS)})", re.ASCII),
    re.compile(r"(://[^\s/:@]{0,128}:)[^\s/]{1,256}(?=@[\w\[])"),
    re.compile(r"(hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}"),
    re.compile(r"(\bBearer |\bAuthorization: (?:Basic|Bot|Token) )(?=[\w.~+/-]{0,99}[\d=])[\w.~+/=-]{16,}", re.ASCII),
    re.compile(
        rf"({_NAME}[\"']? ?[=:] ?[\"']?)(?=[\w+/.~-]{{0,99}}\d)[\w+/~-][\w+/.~-]{{15,}}+=*+(?![(<:])",
        re.ASCII | re.IGNORECASE,
    ),
    re.compile(r"([?&](?:key|sig|signature|x-amz-signature)=)[\w%+/=-]{20,}", re.ASCII | re.IGNORECASE),
)


def mask_secrets(text: str) -> str:
    """Replace tokens, API keys, private keys and the credentials in URLs with a fixed mark."""
    for pattern in _PATTERNS:
        text = pattern.sub(lambda found: found[1] + MASK, text)
    return text


def storable(text: str) -> str:
    """Mask a text's credentials, and drop what the store cannot hold: NUL, and half of a surrogate pair."""
    return mask_secrets(text.replace("\0", "").encode(errors="replace").decode())


def prepared(message: Message) -> Message:
    """Return a message as it is stored."""
    return replace(message, text=storable(message.text), author_name=storable(message.author_name))
