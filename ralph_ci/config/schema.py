"""The JSON Schema of a shape, for editors."""

from typing import Any

from ralph_ci.core.shapes import Either, ListOf, MapOf, Record, Scalar, Shape, Tagged


def json_schema(shape: Record) -> dict[str, Any]:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "ralph-ci configuration", **_schema(shape)}


def _schema(shape: Shape) -> dict[str, Any]:
    match shape:
        case Scalar():
            return dict(shape.schema)
        case ListOf():
            item = _schema(shape.item)
            return {"anyOf": [item, {"type": "array", "items": item, "minItems": int(not shape.may_be_empty)}]}
        case MapOf():
            names = _schema(shape.key)
            values = _schema(shape.value)
            return {"type": ["object", "null"], "propertyNames": names, "additionalProperties": values}
        case Record():
            return _record_schema(shape)
        case Either():
            return {"anyOf": [_schema(option) for option in shape if option]}
        case Tagged():
            records = [shape.untagged, *(shape.record_for(name) for name in shape.names)]
            return {"anyOf": [_schema(record) for record in records]}
    return {}


def _record_schema(record: Record) -> dict[str, Any]:
    required = [name for name, field in record.fields.items() if field.required]
    properties = {name: {"description": field.doc, **_schema(field.shape)} for name, field in record.fields.items()}
    json_type = "object" if required else ["object", "null"]  # a key with no value stands for an empty mapping
    return {"type": json_type, "properties": properties, "required": required, "additionalProperties": False}
