"""An MLflow store that is outdated, damaged or down, and a tracking URI with a password."""

import logging
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace
from unittest import mock

import pytest

from earmark.errors import EarmarkError
from earmark.results import history
from earmark.store.mlflow_store import Store
from earmark.views import mlflow_runs, mlflow_server
from earmark.workspace import Workspace

RUN_ID = "0" * 32


@pytest.fixture
def home(tmp_path, empty_store):
    (home := tmp_path / "a 100% [home]").mkdir()
    shutil.copy(empty_store, home)
    return home


@pytest.fixture
def down(monkeypatch):
    """An address that this test holds, and at which nothing listens."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def sql(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


def refusal(home):
    kept = mock.patch.object(history, "kept", return_value=[SimpleNamespace(study={"name": "calls"})])
    with kept, pytest.raises(EarmarkError) as raised:
        mlflow_runs.sync(Workspace(home, home), "calls")
    return str(raised.value)


@pytest.mark.slow
def test_a_store_with_an_earlier_schema_is_upgraded_with_its_notes_and_a_backup(
    home, tmp_path, empty_store, monkeypatch
):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    earlier = shutil.copy(empty_store, tmp_path)
    command.downgrade(_get_alembic_config(f"sqlite:///{earlier}"), "-1")
    sql(earlier, "INSERT INTO experiment_tags (key, value, experiment_id) VALUES ('note', 'mine', 0)")
    shutil.copy(earlier, home)
    # MLflow upgrades a store by itself if a table is missing, but stops after a release that added none.
    monkeypatch.setattr("mlflow.store.db.utils._all_tables_exist", lambda _: True)
    assert Store(home).client.get_experiment("0").tags == {"note": "mine"}
    (backup,) = home.glob("mlflow.db.*.backup")
    assert sql(backup, "SELECT * FROM alembic_version") == sql(earlier, "SELECT * FROM alembic_version")


@pytest.mark.slow
def test_a_store_from_a_later_mlflow_is_left_as_it_is_and_nobody_is_told_to_delete_it(home):
    sql(home / "mlflow.db", "UPDATE alembic_version SET version_num = 'fffffffffff0'")
    before = (home / "mlflow.db").read_bytes()
    said = refusal(home)
    assert ("Install the version of MLflow that last wrote it" in said, "delete" in said) == (True, False)
    assert (home / "mlflow.db").read_bytes() == before


def test_nobody_is_told_to_delete_a_damaged_store(home):
    (home / "mlflow.db").write_text("no database" * 99)
    said = refusal(home)
    assert ("restore it from a backup" in said, "delete" in said) == (True, False)


def test_a_server_that_is_down_is_not_taken_for_a_missing_run(bench, earmark, down, monkeypatch):
    arguments = "rescore", "--methodology", "v1", "--run", RUN_ID
    assert "has no Earmark run" in earmark(*arguments, status=2)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{down}")
    said = earmark(*arguments, status=2)
    assert ["that its server is running" in said, "has no Earmark run" in said, "hunter2" in said] == [1, 0, 0]


@pytest.mark.parametrize(
    "uri",
    [
        "http://ann:hunter2@{}",
        "http://ann:hunter2%21@{}",
        "http://ann:hunter2@home@{}",
        "http://hunter2@{}",
        "nonsense://ann:hunter2@{}/runs",
        "nonsense://{}/runs?user=ann&password=hunter2",
    ],
)
def test_no_error_or_log_shows_the_password(home, down, uri, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := uri.format(down))
    said = refusal(home)
    logging.getLogger("mlflow.utils").warning("No answer from %s", uri, exc_info=ValueError(uri))
    logged = capsys.readouterr().err
    assert (down in said, down in logged, "hunter2" in said + logged) == (True, True, False)


def test_the_address_of_the_runs_has_no_password():
    page = mlflow_server.runs_page("https://ann:hunter2@runs.example.invalid/team/", "1")
    assert page.startswith("https://runs.example.invalid/team/#/experiments/1/runs?")


def test_the_servers_command_line_and_errors_show_no_password(home, monkeypatch, capfd):
    """In place of MLflow's server, a program prints its arguments and the store that it was given, and stops."""
    script = "import os, sys; sys.exit(str([sys.argv, os.environ.get('MLFLOW_BACKEND_STORE_URI')]))"
    commands, popen = [], subprocess.Popen

    def start(command, **options):
        commands.append(command)
        return popen([sys.executable, "-c", script, *command], **options)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := "postgresql://ann:hunter2@db.example.invalid/runs")
    monkeypatch.setattr(subprocess, "Popen", start)
    with (
        pytest.raises(EarmarkError, match="server stopped"),
        mlflow_server.serving(SimpleNamespace(uri=uri, artifacts=home), None),
    ):
        pass
    assert "hunter2" not in str(commands)
    assert "postgresql://ann:[password]@db.example.invalid/runs" in capfd.readouterr().err
