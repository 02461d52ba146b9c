"""Composing a study with Hydra, and validating it into typed objects. Hydra goes no further than this module."""

import json
import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field, PositiveFloat, PositiveInt
from yaml import YAMLError

from earmark import credentials, environment
from earmark.conditions.base import Condition
from earmark.config import arguments, interpolation
from earmark.config.execution import Dask, Execution, Executor
from earmark.config.overrides import SWEEP, alternatives, group_of, is_marked, names_in
from earmark.config.steps import Checkpoints, resolve
from earmark.config.sweeps import LIMIT, Point, expanded
from earmark.corpora.base import Corpus
from earmark.engines.base import Engine
from earmark.engines.imported import ImportedSystem
from earmark.environment import Hidden
from earmark.errors import BadInput, unknown
from earmark.money import Currency, Rate
from earmark.schemas import BASELINE, GROUPS, Label, Values
from earmark.settings import Settings, build
from earmark.tables import read_yaml
from earmark.workspace import PRESETS, Workspace

NAME = re.compile(r"\w[\w-]{0,79}")
SWEPT = ("engines", "conditions")
# Hydra's settings for running an application. Nothing reads them here, and they are a third of the time to compose.
UNUSED = [f"~hydra/{group}" for group in "output launcher sweeper help hydra_help hydra_logging job_logging".split()]


class Compute(Settings):
    workers: PositiveInt | None
    max_rtf: PositiveFloat
    hourly_rate: float | None = Field(ge=0)
    currency: Currency


class Credit(Settings):
    """The origin and licence of a sound that a condition adds. It is no part of the condition's identity."""

    source: str  # the condition's `source`; for a command, respeak or a plugin's kind, the condition's name
    licence: str
    origin: str


class _Noise(Settings):
    street: str
    restaurant: str
    babble: str | None
    music: str | None
    rooms: str | None
    credits: list[Credit] = Field(default=[])


class Declared(Settings):
    """A figure that someone else has published. It is shown beside the study's own, and never ranked."""

    engine: str
    wer_percent: float = Field(ge=0)
    source: str
    note: str | None = None  # its material, normalization and mode


class _General(Settings):
    """The settings of a study apart from its engines, conditions and corpora."""

    seed: int
    rate_hz: int = Field(ge=8_000, le=48_000)
    noise: _Noise
    compute: Compute
    executor: Executor
    dask: Dask
    rates: dict[Currency, Rate]
    declared: list[Declared]
    publishable: list[str] = Field(default=[])


class _Composed(_General):
    engines: dict[str, Values] = Field(min_length=1)
    conditions: dict[str, Values] = Field(min_length=1)
    corpora: dict[str, Values] = Field(min_length=1)


class Study(_General):
    name: str
    engines: dict[str, Engine | ImportedSystem]
    conditions: dict[str, Condition]
    corpora: dict[str, Corpus]
    variables: list[str]  # every environment variable that its settings read
    hidden: Hidden  # the variables' values that must not be stored
    points: dict[str, Point] = Field(default={})  # how each engine came from an entry of the study
    checkpoints: dict[str, Checkpoints] = Field(default={})  # for each entry with `step: all` or `step: last`
    settable: Values = Field(default={})  # the settings that params.yaml lists; see `params.offer`

    @property
    def credits(self) -> list[Credit]:
        return self.noise.credits

    def execution(self) -> Execution:
        workers, max_rtf = self.compute.workers, self.compute.max_rtf
        return Execution(executor=self.executor, dask=self.dask, workers=workers, max_rtf=max_rtf)

    def takes(self, name: str) -> list[str]:
        """Return the name of each of an engine's takes, starting with the engine's own."""
        return [name, *(f"{name}-take-{take}" for take in range(2, getattr(self.engines[name], "takes", 1) + 1))]

    def labels(self) -> dict[str, Label]:
        labels: dict[str, Label] = {}
        for name, engine in self.engines.items():
            own, point = self.hidden.masked(engine.label()), self.points.get(name, Point(name, {}, {}))
            for take in self.takes(name):
                family = point.family + take.removeprefix(name)
                labels[take] = {"family": family, "step": own["step"], "tags": own["tags"], "swept": point.swept}
        return labels


@environment.masking_errors()
def load_study(conf: Path, name: str, overrides: Sequence[str] = (), workspace: Workspace | None = None) -> Study:
    """Checkpoints are looked for from `workspace`, which by default is the one that holds `conf`."""
    check_preset(conf, "study", name)
    where = f"conf/study/{name}.yaml" + (f" with {' '.join(overrides)}" if overrides else "")
    with interpolation.recording() as read:
        values = _compose(conf, name, overrides, where, read)
    _refuse_keys(values, f"The study {name}")
    values = read.with_descriptions_masked(values, where)
    if "study" in values:
        raise BadInput(f"{where}: make its first line `# @package _global_`.")
    if listed := [group for group in GROUPS if isinstance(values.get(group), list)]:
        raise BadInput(f"{where}: list presets under `defaults`, as `- /{listed[0]}: [...]`.")
    composed = _Composed.parse(values, where)
    arguments.refuse_as_settings({group: getattr(composed, group) for group in SWEPT}, where)
    built: dict[str, dict[str, Any]] = {group: {} for group in GROUPS}
    found = resolve(composed.engines, workspace or Workspace.at(conf.absolute().parent), where)
    points = {
        "engines": expanded("engines", composed.engines, read.hidden(), where, {k: v.steps for k, v in found.items()}),
        "conditions": expanded("conditions", composed.conditions, read.hidden(), where),
    }
    for group, singular in GROUPS.items():
        entries = {key: each.settings for key, each in points[group].items()} if group in SWEPT else composed.corpora
        for entry, settings in entries.items():
            check_name(entry, singular)
            if "kind" not in settings:
                chosen = [other for other in entries if "kind" in entries[other]]
                raise BadInput(f"{where}: {group}.{entry} has no `kind`. {unknown(singular, entry, chosen)}")
            built[group][entry] = build(group, settings, f"{where}: {group}.{entry}")
    if BASELINE in composed.conditions and composed.conditions[BASELINE]["kind"] != BASELINE:
        raise BadInput(f"{where}: '{BASELINE}' names the unchanged audio. Give this condition another name.")
    for entry, condition in built["conditions"].items():
        if condition.baseline not in {BASELINE, *built["conditions"].keys() - {entry}}:
            raise BadInput(
                f"{where}: conditions.{entry}: {unknown('baseline', condition.baseline, built['conditions'])}"
            )
    validated: Values = dict(composed) | built | {"points": points["engines"], "settable": _settable(points, built)}
    validated["checkpoints"] = found
    study = Study.model_construct(**validated, name=name, variables=sorted(read.variables), hidden=read.hidden())
    if taken := [take for engine in study.engines for take in study.takes(engine)[1:] if take in study.engines]:
        raise BadInput(f"{where}: '{taken[0]}' is the name of a take. Give this engine another.")
    environment.hide(study.hidden)
    return study


def _settable(points: dict[str, dict[str, Point]], built: dict[str, Values]) -> Values:
    """Return the settings that someone is likely to vary, as a tree whose leaves are None."""
    engines: Values = {}
    for name, point in points["engines"].items():
        if isinstance(engine := built["engines"][name], Engine):
            fixed = {"kind", "tags", "training_sets", *getattr(engine, "OPERATIONAL", ())}
            own: Values = {key: None for key in type(engine).model_fields if key not in fixed}
            for key in (key for key in own if isinstance(getattr(engine, key), dict)):
                usual = engine.USUAL_OPTIONS if key == "options" else ()
                own[key] = dict.fromkeys([*usual, *getattr(engine, key)]) or None
            engines[point.family] = own
    conditions = {
        point.family: dict.fromkeys(numbers)
        for point in points["conditions"].values()
        if (numbers := [key for key, value in point.settings.items() if isinstance(value, int | float)])
    }
    return {key: each for key, each in {"engines": engines, "conditions": conditions}.items() if each} | {"seed": None}


def _refuse_keys(values: Any, where: str) -> None:
    """Raise if the config contains an API key, since it is written to files that are versioned and shared."""
    text = json.dumps(values, default=str)
    named = re.findall(r'"key_variable": "(\w+)"', text)
    for variable, secret in credentials.known(named).items():
        if credentials.struck(text, [secret]) != text:
            raise BadInput(
                f"{where} holds the value of {variable}, and a study's settings are stored. Take it out: "
                "an engine reads the variable that its key_variable names, and a command inherits the environment."
            )


def check_name(name: str, what: str) -> None:
    if not NAME.fullmatch(name):
        raise BadInput(f"The {what} name '{name}' must be 1 to 80 letters, digits, '-' and '_'. Choose another.")


def check_preset(conf: Path, group: str, name: str) -> None:
    if name not in (known := _presets(conf, group)):
        raise BadInput(unknown(GROUPS.get(group, group), name, known))


@cache
def preset_models() -> set[str]:
    """Return the public models that Earmark's own presets name or give a price for."""
    found: set[str] = set()
    for file in (PRESETS / "engines").glob("*.yaml"):
        preset = read_yaml(file)[file.stem]
        for settings in [preset, *(price["covers"] for price in preset.get("list_prices", []))]:
            models = settings.get("model", [])
            found.update(models if isinstance(models, list) else [models])
    return found


def _presets(conf: Path, group: str) -> set[str]:
    return {file.stem for folder in (conf, PRESETS) for file in (folder / group).glob("*.yaml")}


def _compose(conf: Path, name: str, overrides: Sequence[str], where: str, read: interpolation.Reads) -> Any:
    try:
        with initialize_config_dir(str(conf.absolute()), version_base="1.3"):
            deletions = [each for each in overrides if each.startswith("~") and not group_of(each)]
            config = compose("config", [f"study='{name}'", *deletions, *UNUSED])
            OmegaConf.set_struct(config, False)
            for override in _choose(conf, config, [o for o in overrides if o not in deletions]):
                _apply(config, override)
            _fill_in_steps(conf, config)
        values = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        read.trace(config)
        return values
    except MissingConfigException as error:
        group, _, preset = (error.missing_cfg_file or "").rpartition("/")
        known = _presets(conf, group)
        reason = unknown(GROUPS.get(group, group), preset, known) if known else unknown("group", group, GROUPS)
        raise BadInput(f"{where}: {reason}") from None
    except (HydraException, OmegaConfBaseException, YAMLError, OSError, UnicodeDecodeError, ValueError) as error:
        raise BadInput(f"{where}: {error}") from None


def _apply(config: DictConfig, override: str) -> None:
    """Set a value with OmegaConf, since Hydra's grammar rejects an unquoted path with spaces or Cyrillic."""
    key, _, text = override.partition("=")
    if key.partition(".")[0] not in SWEPT or key.count(".") < 2:
        config.merge_with_dotlist([override])
        return
    is_argument = ".command." in key or (key.endswith(".command") and text.startswith("["))
    value = _arguments_or_sweep(text) if is_argument else _value_or_sweep(text)
    entry, _, argument = key.rpartition(".command.")
    if entry and isinstance(command := OmegaConf.select(config, f"{entry}.command"), ListConfig):
        listed: Any = OmegaConf.to_container(command)
        at, value = arguments.placed(entry, listed, argument, value)
        key = f"{entry}.command.{at}"
    OmegaConf.update(config, key, value, merge=isinstance(value, dict) and not is_marked(value))


def _arguments_or_sweep(text: str) -> Any:
    if re.fullmatch(r"range\(.*\)", text):
        return _value_or_sweep(text)
    if listed := re.fullmatch(r"choice\((.*)\)", text):
        return {SWEEP: arguments.as_typed(f"[{listed[1]}]")}
    values = [arguments.as_typed(part.strip()) for part in alternatives(text)]
    return {SWEEP: values} if len(values) > 1 else values[0]


def _value_or_sweep(text: str) -> Any:
    if re.fullmatch(r"(range|choice)\(.*\)", text):
        swept = OverridesParser.create().parse_override(f"value={text}")
        values = [getattr(each, "text", each) for each in islice(swept.sweep_iterator(), LIMIT + 1)]  # without quotes
        return {SWEEP: values}
    values = [_value(part) for part in alternatives(text)]
    return {SWEEP: values} if len(values) > 1 else values[0]


def _value(text: str) -> Any:
    if re.match(r"\{+[\w -]+\}", text):  # a placeholder, which YAML would read as a mapping
        return text
    values: Any = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={text}"]))
    return values["value"]


def _choose(conf: Path, config: DictConfig, overrides: Sequence[str]) -> list[str]:
    """Apply the overrides that choose a group's members, in order, and return the other overrides.

    A member's name is that of an entry in the study, or of a preset.
    """
    chosen: dict[str, dict[str, Any]] = {}
    seen: set[tuple[str, str]] = set()
    values: list[str] = []
    for override in overrides:
        if not (group := group_of(override)):
            values.append(override.lstrip("+"))
            continue
        members = chosen.setdefault(group, dict(config.get(group) or {}))
        seen |= {(group, name) for name in members}
        if not override.startswith(("+", "~")):
            members.clear()
        if not override.startswith("~"):
            members |= _entries(conf, config, group, names_in(override))
            continue
        for name in names_in(override):
            others = [each for each in values if not each.startswith((f"{group}.{name}.", f"{group}.{name}="))]
            if others == values and (group, name) not in seen:
                raise BadInput(f"{override}: {unknown(GROUPS[group], name, members)}")
            seen.add((group, name))
            members.pop(name, None)
            values = others
    for group, members in chosen.items():
        config[group] = members
    return values


def _entries(conf: Path, config: DictConfig, group: str, names: list[str]) -> dict[str, Any]:
    """Return the settings of each name: those of the study's entry, or else those of the preset."""
    own, known = config.get(group) or {}, _presets(conf, group)
    packages = {name: f"preset{at}" for at, name in enumerate(names) if name not in own}
    if strange := [name for name in packages if name not in known]:
        raise BadInput(unknown(GROUPS[group], strange[0], {*own, *known}))
    # Hydra has a high fixed cost, so all presets are composed at once, and without the study.
    additions = [f"+{group}@{package}='{name}'" for name, package in packages.items()]
    presets: Any = additions and compose("config", ["~study", *additions, *UNUSED])
    return {name: presets[packages[name]][name] if name in packages else own[name] for name in names}


def _fill_in_steps(conf: Path, config: DictConfig) -> None:
    """Replace each name among a chain's steps with the settings of that condition of the study, or of that preset."""

    def fill(condition: object, within: list[str]) -> None:
        steps = condition.get("steps") if isinstance(condition, DictConfig) else None
        if isinstance(steps, ListConfig):
            names = [step for step in steps if isinstance(step, str) and step not in within]
            named = _entries(conf, config, "conditions", names)
            for index, step in enumerate(list(steps)):
                if step in within:
                    raise BadInput(f"The chain '{step}' is a step of itself. Name another step.")
                if isinstance(step, str):
                    steps[index] = named[step]
                fill(steps[index], [*within, step] if isinstance(step, str) else within)

    conditions = config.get("conditions")
    if isinstance(conditions, DictConfig):
        for name, condition in conditions.items():
            fill(condition, [str(name)])
