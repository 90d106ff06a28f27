"""Builds a dataclass from JSON, and refuses a value that is not of its field's type."""

import dataclasses
import math
import types
import typing
from datetime import UTC, datetime
from typing import Any, TypeVar

T = TypeVar("T")


def build(kind: type[T], value: Any) -> T:
    return typing.cast(T, _build(kind, value))


def _has_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING


def _build(kind: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _build(arguments[0], value)
    if origin is list and isinstance(value, list):
        return [_build(arguments[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _build(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = [
            field for field in dataclasses.fields(kind) if field.name in value or not _has_default(field)
        ]
        return kind(**{field.name: _build(field.type, value.get(field.name)) for field in fields})
    if kind is datetime:
        return datetime.fromisoformat(value).astimezone(UTC)
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if kind is not float and type(value) is kind:
        return value
    raise TypeError(f"expected {kind.__name__}, but found {value!r:.40}")
