"""Builds JSON Schemas from Python types, and validates values against them, with Pydantic.

Pydantic is imported on first use, as it takes longer to load than cuecard.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _values
from ._values import Json

if TYPE_CHECKING:
    import pydantic


def adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:  # noqa: ANN401
    """Returns the adapter of a type, or of a function's arguments."""
    import pydantic

    return pydantic.TypeAdapter(annotation)


def json_schema(type_adapter: pydantic.TypeAdapter[Any]) -> Json:
    """Returns the adapter's schema, without the titles that only repeat a field's name."""
    from pydantic.json_schema import GenerateJsonSchema

    class SchemaForModel(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: object) -> bool:
            return False

        # JSON Schema's formats require a UTC offset, and Python's types do not.
        def datetime_schema(self, schema: Mapping[str, object]) -> Json:
            if schema.get("tz_constraint") == "aware":
                return {"type": "string", "format": "date-time"}
            return {"type": "string", "description": "A date and time in ISO 8601"}

        def time_schema(self, schema: object) -> Json:
            return {"type": "string", "description": "A time of day in ISO 8601"}

    schema = type_adapter.json_schema(schema_generator=SchemaForModel)
    # A type that contains itself is only a reference, but providers need an object at the top.
    name = schema.pop("$ref", "").rpartition("/")[2]
    return {**schema["$defs"][name], **schema} if name else schema


def to_json(value: object) -> str:
    import pydantic_core

    return pydantic_core.to_json(value, fallback=_values.plain, inf_nan_mode="null").decode()


def describe_error(error: Exception) -> str:
    """Describes an exception to the model."""
    import pydantic

    if not isinstance(error, pydantic.ValidationError):
        return f"{type(error).__name__}: {error}"
    problems = (
        f"at /{'/'.join(map(str, problem['loc']))}, {problem['msg']}" for problem in error.errors()
    )
    return "; ".join(problems)


@functools.lru_cache(maxsize=256)
def _adapter_and_schema(annotation: object) -> tuple[pydantic.TypeAdapter[Any], Json]:
    type_adapter = adapter(annotation)
    return type_adapter, json_schema(type_adapter)


class OutputType:
    """The type of one run's response. The Rust extension uses `schema` and `problem`."""

    def __init__(self, annotation: object) -> None:
        self._adapter, self.schema = _adapter_and_schema(annotation)
        self.instance: object = None

    def problem(self, text: str) -> str | None:
        """Keeps the JSON `text` as an instance of the type, or returns what is wrong with it."""
        import pydantic

        try:
            self.instance = self._adapter.validate_json(text)
        except pydantic.ValidationError as error:
            return describe_error(error)
        return None
