"""Which part of the site a path belongs to."""

API = "/api/v1"
OPENAPI = f"{API}/openapi.json"
MCP = "/mcp"
SIGN_IN = "/sign-in"
STATIC = "/static"


def is_for_programs(path: str) -> bool:
    """Tell whether a path takes a token and answers in JSON. The rest take a cookie, and answer with pages."""
    return f"{path}/".startswith(("/api/", f"{MCP}/", "/.well-known/"))


def is_open(path: str) -> bool:
    """Tell whether a path needs neither."""
    return path in (OPENAPI, SIGN_IN) or path.startswith(f"{STATIC}/")
