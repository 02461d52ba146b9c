import doctest
import re

from conftest import REPOSITORY

from earmark.config import load_study


def test_the_python_examples_run():
    results = [doctest.testfile(str(page), module_relative=False) for page in (REPOSITORY / "docs").glob("*.md")]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_the_example_study_composes(bench):
    example = re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/studies.md").read_text(), re.DOTALL)[1]
    (bench.root / "conf/study/example.yaml").write_text(example)
    study = load_study(bench.root / "conf", "example")
    assert list(study.conditions) == ["clean", "telephone", "shop-10db"]
    assert study.engines["whisper-small"].options == {"beam_size": 1}
