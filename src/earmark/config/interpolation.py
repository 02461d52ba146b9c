"""Finding out which settings of a study come from `${oc.env:…}`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.resolvers import oc

from earmark import environment
from earmark.environment import Hidden
from earmark.errors import BadInput
from earmark.schemas import GROUPS

Place = tuple[str | int, ...]

# These settings are never masked: they hold a path, an address or one of a few choices that Earmark needs.
OPEN = re.compile(r"path|root|source|files|(\w+_)?url|scheduler|kind|language|baseline|currency|executor|date")
NOISES = {"street", "restaurant", "babble", "music", "rooms"}
# These settings are only shown to readers, so their values are replaced by masks in the study itself.
DESCRIPTIONS = {"origin", "terms", "hardware"}
# These settings cannot come from a variable: they are published, and Earmark also needs their real values.
DECLARATIONS = {"dataset", "licence", "training_sets", "publishable"}


class Reads:
    """The variables that were read while one study was composed."""

    def __init__(self) -> None:
        self.variables: set[str] = set()
        self._values: dict[str, str] = {}
        self._latest: list[str] = []
        self._texts: dict[Place, tuple[str, list[str]]] = {}

    def env(self, name: str, *default: Any) -> str | None:
        self.variables.add(name)
        if (value := os.environ.get(name)) and not _is_path_or_address(value):
            self._latest.append(name)
            if name not in self._values:
                self._values[name] = value
                environment.hide(self.hidden())
        return oc.env(name, *default)

    def trace(self, node: Any, place: Place = (), inherited: tuple[str, ...] = ()) -> None:
        """Resolve each setting by itself, to see which variables it reads."""
        if not self._values:
            return
        for key in range(len(node)) if isinstance(node, ListConfig | list) else list(node):
            self._latest = list(inherited)
            value = node[key]
            names = list(dict.fromkeys(self._latest))
            if isinstance(value, DictConfig | ListConfig | dict | list):
                self.trace(value, (*place, key), tuple(names))
            elif names and isinstance(value, str):
                self._texts[*place, key] = value, names
        if not place:
            # Mask every value for now. Before validation, even a `kind` or a `language` could hold a secret.
            environment.hide(Hidden(self._values, dict(self._texts.values())))

    def hidden(self) -> Hidden:
        texts = {place: each for place, each in self._texts.items() if not _is_open(place)}
        private = {name for _, names in texts.values() for name in names}
        shown = {name for _, names in self._texts.values() for name in names} - private
        return Hidden({name: value for name, value in self._values.items() if name not in shown}, dict(texts.values()))

    def with_descriptions_masked(self, values: Any, where: str) -> Any:
        for place, (text, names) in self._texts.items():
            if _is_declaration(place):
                raise BadInput(
                    f"{where}: {'.'.join(map(str, place))} is stored and published, so it cannot come from the "
                    f"variable {names[0]}. Write its value in the study."
                )
            if _is_description(place) and not _is_number(text):
                holder = values
                for key in place[:-1]:
                    holder = holder[key]
                holder[place[-1]] = self.hidden().within(text)
        return values


@contextmanager
def recording() -> Iterator[Reads]:
    reads = Reads()
    environment.hide(Hidden())
    OmegaConf.register_new_resolver("oc.env", reads.env, replace=True)
    try:
        yield reads
    finally:
        OmegaConf.register_new_resolver("oc.env", oc.env, replace=True)


def _keys(place: Place) -> list[str]:
    """Return the keys that lead to a setting, without the user's name for its engine, condition or corpus."""
    return [key for key in (place[2:] if place[0] in GROUPS else place) if isinstance(key, str)]


def _is_open(place: Place) -> bool:
    if _is_description(place) or not (keys := _keys(place)):
        return False
    return bool(OPEN.fullmatch(keys[-1])) or (place[0] == "noise" and place[1] in NOISES)


def _is_description(place: Place) -> bool:
    keys = _keys(place)
    if place[0] == "declared" or keys[-2:] == ["price", "source"] or keys == ["noise", "credits", "origin"]:
        return True
    return place[0] in {"corpora", "engines"} and len(place) == 3 and place[2] in DESCRIPTIONS


def _is_declaration(place: Place) -> bool:
    keys = _keys(place)
    own = place[0] != "conditions" and len(keys) == 1 and keys[0] in DECLARATIONS
    return own or keys == ["noise", "credits", "licence"]


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\d{1,3}(\.\d+)?", text))


def _is_path_or_address(value: str) -> bool:
    """Return whether the value is an existing path or a URL with no path. A webhook's path can hold a secret."""
    with suppress(OSError):  # a text that is too long to be a path
        if os.sep in value and Path(value).exists():
            return True
    return bool(re.fullmatch(r"\w+://[\w.:\[\]-]+/?", value))
