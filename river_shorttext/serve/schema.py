"""The OpenAPI description of the bodies, which depend on the model's fields."""

from typing import Any

import msgspec

from river_shorttext.serve.form import LONGEST_NAME, LONGEST_TEXT, MOST_RECORDS, Form
from river_shorttext.serve.predictor import Answer

Schema = dict[str, Any]

_ID = {"type": ["string", "integer"], "minLength": 1, "maxLength": LONGEST_NAME}
_LABEL = {"type": ["string", "number", "boolean"], "minLength": 1, "maxLength": LONGEST_NAME}
_TAGS = {
    "anyOf": [
        {"type": "array", "items": _LABEL},
        {"type": "object", "additionalProperties": {"type": "boolean"}},
    ]
}


def of_predict(form: Form) -> Schema:
    required = form.fields if len(form.fields) == 1 else []
    answer = msgspec.json.schema_components([Answer])[1]["Answer"]
    return _operation(_object(_fields(form) | {"id": _ID}, required), answer)


def of_feedback(form: Form) -> Schema:
    given = {"id": _ID, "label": _TAGS if form.is_tagged else _LABEL}
    done = {"id": _ID, "status": {"enum": ["learnt", "replaced", "unchanged"]}}
    return _operation(_object(_fields(form) | given, list(given)), _object(done, list(done)))


def _fields(form: Form) -> Schema:
    text = {"type": ["string", "null"], "maxLength": LONGEST_TEXT}
    value = text | {"type": ["string", "number", "boolean", "null"]}
    return dict.fromkeys(form.fields, text) | dict.fromkeys(form.metadata, value)


def _object(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required}


def _operation(body: Schema, answer: Schema) -> Schema:
    refusal = _json(_object({"detail": {"type": "string"}}, ["detail"]))
    return {
        "requestBody": {"required": True, **_one_or_many(body)},
        "responses": {
            "200": _one_or_many(answer),
            "4XX": {"description": "Refused, and nothing has changed", **refusal},
        },
    }


def _one_or_many(one: Schema) -> Schema:
    return _json({"anyOf": [one, {"type": "array", "items": one, "maxItems": MOST_RECORDS}]})


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
