"""Finding the settings of an engine or a condition that list several values where one is expected."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from earmark.config.overrides import SWEEP, is_marked
from earmark.engines.base import Engine
from earmark.schemas import Values
from earmark.settings import class_of

NO_LISTS = (str, bytes, Mapping, BaseModel, Enum)

Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Axis:
    place: Place
    values: list[Any]
    option: str | None = None  # for a command's argument, its option: `beam` in `--beam 5`
    prefix: str = ""  # what every value starts with, if the option is part of it: `--beam=`

    @property
    def name(self) -> str:
        return ".".join(map(str, (*self.place[:-1], self.option or self.place[-1])))

    @property
    def key(self) -> str:
        """The setting's own name, without those of the settings around it."""
        return self.option or next(key for key in reversed(self.place) if isinstance(key, str))


def axes_of(group: str, settings: Values, place: Place = ()) -> Iterator[Axis]:
    if not (kind := class_of(group, name := str(settings.get("kind")))):
        return
    for key, value in settings.items():
        if name == "chain" and key == "steps" and isinstance(value, list):
            for index, step in enumerate(value):
                if isinstance(step, dict):
                    yield from axes_of(group, step, (*place, key, index))
        elif issubclass(kind, Engine) and key == "options" and isinstance(value, dict) and not is_marked(value):
            for option, each in value.items():
                if isinstance(each, list | dict):  # `option_type` may import the engine's library, which is slow
                    annotation = kind.option_type(option) or _within(_within(kind, key), option)
                    yield from _axes(each, annotation, (key, option))
        else:
            yield from _axes(value, _within(kind, key), (*place, key))


def _axes(value: Any, annotation: Any, place: Place) -> Iterator[Axis]:
    if is_marked(value):
        yield Axis(place, value[SWEEP])
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _axes(each, _within(annotation, key), (*place, key))
    elif isinstance(value, list) and value:
        items, own = _items(annotation), _members(annotation)
        # Whisper's prompt is a text or a list of token numbers, so a list of texts sweeps it.
        texts = str in own and not {str, Any} & set(items) and any(isinstance(each, str) for each in value)
        lists = len(value) > 1 and all(isinstance(each, list) for each in value) and not any(map(_items, items))
        if not items or texts or lists:
            yield Axis(place, value)
        else:
            for index, each in enumerate(value):
                yield from _axes(each, Union[*items], (*place, index))


def _members(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _members(get_args(annotation)[0])
    if get_origin(annotation) in {Union, UnionType}:
        return [member for each in get_args(annotation) for member in _members(each)]
    return [Any if annotation is object else annotation]


def _items(annotation: Any) -> list[Any]:
    """Return the types that a list may hold as a value of this type. There are none if it may not be a list."""
    found: list[Any] = []
    for member in _members(annotation):
        origin = get_origin(member) or member
        if member is Any:
            found.append(Any)
        elif isinstance(origin, type) and issubclass(origin, Iterable) and not issubclass(origin, NO_LISTS):
            found += [each for item in get_args(member) or [Any] if item is not ... for each in _members(item)]
    return found


def _within(annotation: Any, key: str) -> Any:
    """Return the type of one entry of a mapping, or Any if nothing declares it."""
    for member in _members(annotation):
        origin = get_origin(member) or member
        if isinstance(origin, type) and issubclass(origin, BaseModel) and key in origin.model_fields:
            return origin.model_fields[key].annotation
        if isinstance(origin, type) and issubclass(origin, Mapping) and len(get_args(member)) == 2:
            return get_args(member)[1]
    return Any
