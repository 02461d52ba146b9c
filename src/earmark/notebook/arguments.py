"""What the API's functions share in reading their arguments."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from earmark.errors import BadInput
from earmark.exchange import columns

# The options that messages name, and the arguments that do the same in Python.
OPTIONS = {
    r"(?:--blank|blank:) (silence|untranscribed)": r'blank="\1"',
    r"--column (\w+)=([^\s`.,:]*)": r'columns={"\1": "\2"}',
    r"--column\b": "columns=",
    r"--lang\b": "lang=",
    r",? or give the references with --ref FILE": "",
}


@contextmanager
def naming_arguments() -> Iterator[None]:
    """Make refusals, and warnings on columns, name Python's arguments and not the command line's options."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = _in_python(record.getMessage()), ()
        return True

    columns.log.addFilter(reword)
    try:
        yield
    except BadInput as error:
        raise BadInput(_in_python(str(error))) from None
    finally:
        columns.log.removeFilter(reword)


def _in_python(message: str) -> str:
    for option, argument in OPTIONS.items():
        message = re.sub(option, argument, message)
    return message
