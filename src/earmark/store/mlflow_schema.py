"""Upgrading a workspace's own MLflow database to the schema of the installed MLflow."""

import logging
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from earmark.errors import BadInput
from earmark.io.files import replacing, scratch_for

log = logging.getLogger(__name__)


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{database.as_posix().replace('%', '%25').replace('?', '%3F')}"


def upgrade(database: Path) -> None:
    """Migrate a copy of the database and then copy it back, since MLflow's migrations are not transactions."""
    if not _outdated(database):
        return
    with FileLock(f"{database}.lock"):
        if not (revision := _outdated(database)):
            return
        backup = database.with_name(f"{database.name}.{revision}.backup")
        with closing(sqlite3.connect(database)) as live, scratch_for(database) as scratch:
            before = live.execute("PRAGMA data_version").fetchone()
            _copy(live, scratch)
            _migrate(scratch, database)
            with replacing(backup) as draft:
                _copy(live, draft)
            if live.execute("PRAGMA data_version").fetchone() != before:
                raise BadInput(f"{database} changed during its upgrade. Stop `earmark ui`, and run again.")
            with closing(sqlite3.connect(scratch)) as upgraded:
                upgraded.backup(live)
    log.info("Upgraded %s for the installed MLflow. %s holds it as it was.", database.name, backup.name)


def _outdated(database: Path) -> str | None:
    """Return the revision of the database's schema, or None if it is the installed one or there is no schema yet."""
    from mlflow.store.db.utils import _get_latest_schema_revision

    if not database.exists():
        return None
    with closing(sqlite3.connect(database)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
            return None
        (revision,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
    return None if revision in {None, _get_latest_schema_revision()} else str(revision)


def _copy(source: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as target:
        source.backup(target)


def _migrate(copy: Path, database: Path) -> None:
    command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", sqlite_uri(copy)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        reason = next((line for line in reversed(lines) if "Error" in line), lines[-1])
        raise BadInput(
            f"The installed MLflow cannot upgrade {database}, which is unchanged ({reason}). "
            "Install the version of MLflow that last wrote it, or a newer one."
        )
