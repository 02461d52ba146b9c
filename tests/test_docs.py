import doctest
import os
import re
import shlex

import click
import pytest
from conftest import REPOSITORY
from providers import KEY, Script, serving
from providers.openai import STAND_INS

from earmark import cli
from earmark.config.study import load_study

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


def test_the_python_examples_run():
    pages = set((REPOSITORY / "docs").glob("*.md")) - {REPOSITORY / "docs/api.md"}  # test_notebook.py runs that one
    results = [doctest.testfile(str(page), module_relative=False) for page in pages]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_the_example_study_composes(bench):
    example = re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/studies.md").read_text(), re.DOTALL)[1]
    (bench.root / "conf/study/example.yaml").write_text(example)
    study = load_study(bench.root / "conf", "example")
    assert list(study.conditions) == ["clean", "telephone", "shop-10db"]
    assert study.engines["whisper-small"].options == {"beam_size": 1}


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return [shlex.split(line, comments=True) for block in blocks for line in block.replace("\\\n", " ").splitlines()]


def test_every_link_leads_to_a_page_and_a_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    page.name
                )


def test_every_command_in_the_docs_exists_with_its_options_and_the_reference_lists_them_all():
    for page in PAGES:
        for words in (words for words in commands(page) if words[:1] == ["earmark"]):
            command, rest = cli.earmark, words[1:]
            # A group such as `review` is also a command of its own.
            while isinstance(command, click.Group) and (
                not command.invoke_without_command or (rest and rest[0].isalpha())
            ):
                command = command.commands[rest.pop(0)]
            options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
            assert {word for word in rest if word.startswith("--")} <= options, (page.name, words)
    listed = set(re.findall(r"`earmark ([a-z]+)`", (REPOSITORY / "docs/reference.md").read_text()))
    assert listed == set(cli.earmark.commands) - {"stage"}


@pytest.mark.slow
def test_the_guides_run_as_written(bench, earmark, tmp_path, monkeypatch):
    """With toy engines under the Whisper presets' names, and a loopback server for OpenAI."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (bench.root / "calls").rename(tmp_path / "calls").joinpath("clips.tsv").rename(tmp_path / "calls/clips.csv")
    (tmp_path / "asr/conf/engines").mkdir(parents=True)
    for name, mishearing in (("whisper-base", "cat kat"), ("whisper-small", "one 1")):
        (tmp_path / f"asr/{name}.txt").write_text(mishearing)
        (tmp_path / f"asr/conf/engines/{name}.yaml").write_text(f"{name}: {{kind: tones, model: {name}.txt}}")
    guides = ["choose-an-engine", "stress-test", "rescore", "gate-a-release"]
    with serving(STAND_INS["openai"](script := Script())) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server["url"])
        for words in (words for guide in guides for words in commands(REPOSITORY / f"docs/guides/{guide}.md")):
            program, *arguments = map(os.path.expanduser, words)
            if program == "cd":
                bench.root = tmp_path / arguments[0]
                monkeypatch.chdir(bench.root)
            else:
                said = earmark(*arguments) if program == "earmark" else bench.shell(program, *arguments)
    assert said.count("Gate: no worse") == 4
    assert len(script.calls) == 6
