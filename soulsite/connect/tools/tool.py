"""A tool is a typed function whose first argument is the Caller. Its docstring tells the model."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

from django.core.serializers.json import DjangoJSONEncoder
from django.utils.functional import cached_property
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from soulsite.connect.callers import Caller
from soulsite.core.errors import Refusal


@dataclass(frozen=True)
class Tool:
    name: str
    function: Callable[..., Any]
    writes: bool = False
    concerns_everyone: bool = False
    destroys: bool = False  # It takes away or replaces what is stored.
    leaves_receipt: bool = False

    def is_open_to(self, caller: Caller) -> bool:
        return not (
            (self.writes and caller.read_only) or (self.concerns_everyone and caller.only_person)
        )

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = self._arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)  # It would only repeat the name, in every prompt.
        return schema

    def __call__(self, caller: Caller, arguments: Mapping[str, Any]) -> str:
        """The result as the model reads it. A Refusal says what was wrong."""
        if self.writes:
            caller.must_store()
        if self.concerns_everyone:
            caller.must_cover_everyone()
        # Models often send null or "" for an argument that they mean to leave out.
        required = self.schema.get("required", ())
        meant = {k: v for k, v in arguments.items() if v is not None and (v != "" or k in required)}
        try:
            given = self._arguments(**meant)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise Refusal("; ".join(faults)) from None
        result = self.function(caller, **dict(given))
        return result if isinstance(result, str) else json.dumps(result, cls=DjangoJSONEncoder)


def by_name(*tools: Tool) -> dict[str, Tool]:
    return {tool.name: tool for tool in tools}
