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
            required = [name for name, field in shape.fields.items() if field.required]
            return {
                "type": "object" if required else ["object", "null"],
                "properties": {
                    name: {"description": one.doc, **_schema(one.shape)} for name, one in shape.fields.items()
                },
                "required": required,
                "additionalProperties": False,
            }
        case Either():
            return {"anyOf": [_schema(option) for option in shape if option]}
        case Tagged():
            return {"anyOf": [_schema(shape.untagged), *(_schema(shape.record_for(name)) for name in shape.names)]}
    return {}
