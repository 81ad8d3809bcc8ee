"""Which model to use, and what follows from its address."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from memory.llm.model import ModelUnavailableError

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = "gpt-5.6-luna"
LOCAL_CONTEXT_TOKENS = 4096
HOSTED_CONTEXT_TOKENS = 32768
LOCAL_SUFFIXES = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")


@dataclass(frozen=True)
class ModelSettings:
    """The operator's choices. With neither a key nor a URL, the embedded model runs."""

    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    model: str | None = None
    background_model: str | None = None
    context_tokens: int | None = None
    timeout_seconds: float | None = None

    @property
    def embedded(self) -> bool:
        return not (self.api_key or self.base_url)

    @property
    def url(self) -> str:
        return (self.base_url or OPENAI_URL).rstrip("/").removesuffix("/chat/completions")

    @property
    def address(self) -> str:
        """The server, fit to be shown and stored."""
        return "embedded" if self.embedded else address(self.url)

    @property
    def on_openai(self) -> bool:
        return not self.embedded and self.url == OPENAI_URL

    @property
    def local(self) -> bool:
        """Whether the server is the operator's own, and so slow, short of context and shared by every call."""
        return self.embedded or is_local(self.url)


def address(url: str) -> str:
    """Return a base URL without any password or query, fit to be shown and stored."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise ModelUnavailableError("OPENAI_BASE_URL is not a web address. Write it like http://localhost:11434/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_local(url: str) -> bool:
    """Tell from its name alone whether a host is this machine or on a private network."""
    host = urlsplit(address(url)).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(LOCAL_SUFFIXES)
