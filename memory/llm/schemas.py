"""The JSON schemas that a model is sent."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

_NULL = {"type": "null"}
_OBVIOUS_DEFAULTS: tuple[object, ...] = (None, "", False, [], {})
_HOLD_A_SCHEMA = ("items", "additionalProperties", "propertyNames")
_HOLD_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")


@lru_cache
def schema_of(shape: type[BaseModel]) -> Mapping[str, Any]:
    """Return the schema of a tool's arguments, with nothing that tells a model nothing: every prompt carries it."""
    schema = shape.model_json_schema()
    # A definition's description is its class's docstring.
    definitions = {f"#/$defs/{name}": _without(each, "description") for name, each in schema.get("$defs", {}).items()}
    return _compact(_without(schema, "description", "$defs"), definitions)


@lru_cache
def strict_schema_of(shape: type[BaseModel]) -> Mapping[str, Any]:
    """Return the schema of a structured answer, with every field required and no others allowed."""
    from openai import pydantic_function_tool

    return pydantic_function_tool(shape)["function"]["parameters"]


def _compact(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> dict[str, Any]:
    """Definitions are written in place, since some chat templates drop `$ref`. A recursive one is left open."""
    if reference := schema.get("$ref"):
        defined = definitions.get(reference, {"type": "object"})
        return _compact(defined | _without(schema, "$ref"), _without(definitions, reference))
    short = _without(schema, "title", "discriminator")
    if short.get("additionalProperties") is False:
        del short["additionalProperties"]
    if "default" in short and short["default"] in _OBVIOUS_DEFAULTS:
        options = [option for option in short.get("anyOf", ()) if option != _NULL]
        # Leaving the field out already says null.
        if short.pop("default") is None and len(options) == 1:
            return _compact(options[0] | _without(short, "anyOf"), definitions)
    for keyword, value in short.items():
        if keyword in ("properties", "patternProperties"):
            short[keyword] = {name: _compact(each, definitions) for name, each in value.items()}
        elif keyword in _HOLD_SCHEMAS:
            short[keyword] = [_compact(each, definitions) for each in value]
        elif keyword in _HOLD_A_SCHEMA and isinstance(value, dict):
            short[keyword] = _compact(value, definitions)
    return short


def _without(mapping: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
