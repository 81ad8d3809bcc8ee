"""Memory over HTTP: the console, the JSON API and MCP. Only `run` with a web address, and `web`, import this."""
