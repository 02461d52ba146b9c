"""What the API's functions share in reading their arguments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark import methodologies
from earmark.errors import BadInput
from earmark.methodologies import Definition
from earmark.workspace import Workspace

# The options that messages name, and the arguments that do the same in Python.
OPTIONS = {
    r"(?:--blank|blank:) (silence|untranscribed)": r'blank="\1"',
    r"--column (\w+)=([^\s`.,:]*)": r'columns={"\1": "\2"}',
    r"--column\b": "columns=",
    r"--lang\b": "lang=",
    r",? or give the references with --ref FILE": "",
}


def definition_of(methodology: str | Path, workspace: Workspace | None) -> Definition:
    """Resolve a methodology's name or path. A name can also be a file in the workspace's conf/methodology."""
    is_path = str(methodology).endswith((".yaml", ".yml"))
    return methodologies.resolve(methodology, workspace.methodologies if workspace and not is_path else None)


@contextmanager
def naming_arguments() -> Iterator[None]:
    """Make a refusal's remedy name Python's arguments, and not the command line's options."""
    try:
        yield
    except BadInput as error:
        message = str(error)
        for option, argument in OPTIONS.items():
            message = re.sub(option, argument, message)
        raise BadInput(message) from None
