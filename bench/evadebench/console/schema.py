"""A scenario's keys as a person edits them: text, unit, range and help, all from its schema."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo

from evadebench_configs.fields import Settings, Span
from evadebench_configs.loader import SETTINGS, parse_value
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.validation import tables
from evadebench_configs.writing import as_toml, description_of, summary_of, unit_of
from evadebench_decision.scenarios import load_scenario

_NOT_EDITED = ("format", "engagement", "policy")
_ON_ONE_LINE = ("expect",)  # A table whose keys its schema does not list.


class Key(NamedTuple):
    """One value of a scenario."""

    dotted: str
    text: str  # its value, as `--set` takes it; empty if it is unset
    help: str
    unit: str
    span: Span | None  # of each of its numbers
    choices: tuple[str, ...]  # all of its values, if it has only a few
    is_text: bool  # It is never read as a number or a list.

    @property
    def limits(self) -> str:
        """Its range and its unit, in short."""
        if not self.span:
            return self.unit
        if self.span.low == -self.span.high:
            return f"±{self.span.high:g} {self.unit}".rstrip()
        return f"{self.span.low:g} to {self.span.high:g} {self.unit}".rstrip()

    def value_of(self, text: str) -> object:
        """Return what a `text` that was typed for it means."""
        if self.is_text:
            return text
        if not text.strip():
            return () if self.dotted == "events" else None
        return parse_value(text)


def _spans_within(annotation: object) -> Iterator[Span]:
    check = getattr(annotation, "func", None)
    if isinstance(check, Span):
        yield check
    for inner in get_args(annotation):
        yield from _spans_within(inner)


def _span_of(field: FieldInfo) -> Span | None:
    parts = (*field.metadata, field.annotation)
    return next((span for part in parts for span in _spans_within(part)), None)


def _choices_of(field: FieldInfo) -> tuple[str, ...]:
    if field.annotation is bool:
        return "false", "true"
    if get_origin(field.annotation) is Literal:
        return tuple(map(_text_of, get_args(field.annotation)))
    return ()


def _text_of(value: object) -> str:
    if value is None or value == ():
        return ""
    return value if isinstance(value, str) else as_toml(value)


def _keys_of_table(table: Settings, prefix: str) -> Iterator[Key]:
    schema = type(table)
    inner_schemas = tables(schema)
    for name, field in schema.model_fields.items():
        value = getattr(table, name)
        dotted = prefix + name
        if isinstance(value, Settings) and dotted not in _ON_ONE_LINE:
            yield from _keys_of_table(value, f"{dotted}.")
            continue
        words = description_of(schema, name)
        if name in inner_schemas:
            words = f"{summary_of(inner_schemas[name])} Write it on one line, as TOML."
        yield Key(
            dotted=dotted,
            text=_text_of(value),
            help=" ".join(words.split()),
            unit=unit_of(schema, name),
            span=_span_of(field),
            choices=_choices_of(field),
            is_text=field.annotation is str,
        )


def keys_in(scenario: Scenario) -> list[Key]:
    """Return those keys of a `scenario` that have an effect."""
    left_out = (*_NOT_EDITED, *scenario.unused_keys)
    return [key for key in _keys_of_table(scenario, "") if key.dotted not in left_out]


def changed(scenario: Scenario, values: Mapping[str, object]) -> Scenario:
    """Return a `scenario` with some `values` by dotted key, or raise InputError."""
    replaced = {key: None for key in _ON_ONE_LINE if key in values}  # and not merged
    try:
        return load_scenario(scenario.model_copy(update=replaced), values)
    except InputError as error:
        raise InputError(str(error).replace(f"{SETTINGS}: ", "")) from None
