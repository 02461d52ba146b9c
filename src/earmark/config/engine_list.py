"""What `earmark engines` tells of each preset. It loads no model and calls nothing."""

import datetime
import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from earmark import environment
from earmark.engines.base import Engine, Local
from earmark.engines.service import Hosted, Notice, Service, price_of
from earmark.errors import BadInput
from earmark.settings import build
from earmark.tables import read_yaml
from earmark.workspace import PRESETS, Workspace

HOUR_S = 3600


@dataclass(frozen=True)
class Listed:
    name: str
    own: bool  # whether it is the workspace's
    kind: str | None = None
    model: str | None = None
    mode: str | None = None
    languages: list[str] | None = None  # None if Earmark has no list of them
    billed: bool | None = None
    price_per_hour: float | None = None
    currency: str | None = None
    price_date: datetime.date | None = None
    installed: bool | None = None
    missing_extras: list[str] = field(default_factory=list)
    keys: dict[str, bool] = field(default_factory=dict)  # whether each variable is set
    retires: datetime.date | None = None
    terms: str | None = None
    also_heard_by: str | None = None
    problem: str | None = None  # why it cannot be used as it is


def listed(workspace: Workspace | None) -> list[Listed]:
    """Describe each preset, in order of name. The workspace's own replaces a shipped one of the same name."""
    folders = [PRESETS, *([workspace.conf] if workspace else [])]
    files = {file.stem: file for folder in folders for file in (folder / "engines").glob("*.yaml")}
    return [each for name in sorted(files) for each in _of_file(files[name], workspace)]


def languages_of(engine: Engine) -> list[str] | None:
    """Return the languages that an engine is known to take without its model's files."""
    if isinstance(engine, Hosted):
        return engine.weights(Path, download=False).languages
    found = getattr(engine, "languages", None) or getattr(engine, "LANGUAGES", None)
    return found if isinstance(found, list) else None


def _of_file(file: Path, workspace: Workspace | None) -> list[Listed]:
    name, own = file.stem, not file.is_relative_to(PRESETS)
    try:
        if not own:  # these are plain YAML, and composing each with Hydra would take seconds in all
            return [_described(name, build("engines", read_yaml(file)[name], name), own=False)]
        from earmark.config.one_engine import study_of

        engines = study_of(name, workspace).engines.items()
        return [_described(each, engine, own=True) for each, engine in engines if isinstance(engine, Engine)]
    except BadInput as error:
        return [Listed(name, own, problem=str(error))]


def _described(name: str, engine: Engine, *, own: bool) -> Listed:
    price = price_of(engine)
    variables = engine.key_variables() if isinstance(engine, Service) else []
    missing = sorted({extra for module, extra in engine.NEEDS.items() if not find_spec(module)})
    model = getattr(engine, "model", None)
    return Listed(
        name,
        own,
        engine.kind,
        environment.hidden().within(model) if isinstance(model, str) else None,
        "agent" if engine.CONVERSES else engine.MODE,
        languages_of(engine),
        billed=not isinstance(engine, Local) and getattr(engine, "price", None) != "free",
        price_per_hour=round(price.amount * HOUR_S / price.per_s, 6) if price else None,
        currency=price.currency if price else None,
        price_date=price.date if price else None,
        installed=not missing,
        missing_extras=missing,
        keys={variable: bool(os.environ.get(variable, "").strip()) for variable in variables},
        **(engine.notice() if isinstance(engine, Hosted) else Notice())._asdict(),
    )
