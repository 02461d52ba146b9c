"""The identity of an engine or a condition in a plan, which includes the checksum of its files."""

from collections.abc import Callable

from earmark.conditions.base import Condition
from earmark.conditions.chain import Chain
from earmark.conditions.command import Command
from earmark.engines.base import Engine
from earmark.programs import Declared
from earmark.schemas import Values

# Earmark puts these into an engine's identity. A plugin may have a setting of the same name.
RESERVED = ["adapter_revision", "mode", "weights_sha256"]


def engine_identity(engine: Engine, weights_sha256: str | None) -> Values:
    """Return the identity. A setting with a reserved name is added unless it has its default, which keeps old keys."""
    identity = engine.identity() | {"weights_sha256": weights_sha256}
    own = engine.model_dump(mode="json", include=set(RESERVED), exclude_defaults=True)
    return identity | {f"declared_{name}": value for name, value in own.items() if identity.get(name) != value}


def condition_identity(condition: Condition, files_sha256: Callable[[Declared], str]) -> Values:
    """Return the identity. `files_sha256` returns the checksum of a step's `files`, which may be on another machine."""
    if isinstance(condition, Chain):
        return condition.identity_of([condition_identity(step, files_sha256) for step in condition.parts()])
    if isinstance(condition, Command):
        return condition.identity_with(files_sha256(condition))
    if isinstance(condition, Declared) and condition.files:
        return condition.identity() | {"files_sha256": files_sha256(condition)}
    return condition.identity()
