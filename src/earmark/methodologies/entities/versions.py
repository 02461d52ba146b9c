"""The versions of the entities. A released version never changes, since bundles name theirs."""

from earmark.errors import BadInput

VERSION = 2
# The methodology that says whether two stretches spell the same speech.
READERS = {1: "v3", 2: "v3.1"}


def reader_of(version: int) -> str:
    if version not in READERS:
        raise BadInput(f"This installation lacks version {version} of the entities. Upgrade Earmark.")
    return READERS[version]
