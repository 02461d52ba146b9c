import os
import subprocess
import sys

import pytest
from conftest import REPOSITORY

from earmark.config import params, scaffold
from earmark.config.study import PRESETS, load_study
from earmark.errors import BadInput
from earmark.settings import BUILT_IN, class_of
from earmark.workspace import Workspace

CONF = REPOSITORY / "conf"


def test_no_engine_loses_a_default_to_the_order_of_its_bases():
    kinds = {name: class_of("engines", name) for name in BUILT_IN["engines"]}
    for kind in kinds.values():
        for name, field in kind.model_fields.items():
            nearest = next(base for base in kind.__mro__ if name in base.__annotations__)
            assert field.default == nearest.model_fields[name].default, (kind, name)
    for name in ("assemblyai", "sber-async", "soniox", "speechmatics", "yandex-async"):
        assert kinds[name](kind=name).deadline_s(10) == 920


def test_stresstest_is_whisper_small_on_24_clips_under_eight_conditions():
    study = load_study(CONF, "stresstest")
    assert (list(study.engines), len(study.conditions), study.corpora["librispeech"].clips) == (
        ["whisper-small"],
        8,
        24,
    )
    assert study.conditions["restaurant-5db"].source == "demand:PRESTO"


@pytest.mark.parametrize("group", ["engines", "conditions", "corpora"])
@pytest.mark.slow
def test_every_preset_composes_under_its_files_name(group):
    names = sorted(file.stem for file in (PRESETS / group).glob("*.yaml"))
    overrides = [f"{group}={','.join(names)}", "noise.babble=x", "noise.music=x", "noise.rooms=x"]
    assert list(getattr(load_study(CONF, "demo", overrides), group)) == names


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("engines=[whisper-smal]", "Did you mean 'whisper-small'"),
        ("conditions=[clean,telefone]", "Did you mean 'telephone'"),
        ("engine=whisper-small", "Did you mean 'engines'"),
        ("sed=1", "Did you mean 'seed'"),
        ("noise.stret=here", "Did you mean 'street'"),
        ("compute.hourly_rat=1", "Did you mean 'hourly_rate'"),
        ("compute.hourly_rate=-1", "greater than or equal to 0"),
        ("corpora.demo.clip=3", "Did you mean 'clips'"),
        ("corpora.demo.language=English", "no language code"),
        ("conditions.telephone.kind=telefone", "Did you mean 'telephone'"),
        ("conditions.clean.kind=second-voice", "snr_db"),
        ("engines.whisper-tyny.device=cpu", "Did you mean 'whisper-tiny'"),
        ("engines.whisper-tiny.options.beamsize=1", "Did you mean 'beam_size'"),
        ("engines.whisper-tiny.options.beam_size=wide", "beam_size: Input should be a valid integer"),
        ("engines.whisper-tiny._target_=os.system", "Unknown key '_target_'"),
    ],
)
def test_a_wrong_override_is_refused_with_the_nearest_name(override, message):
    with pytest.raises(BadInput, match=message):
        load_study(CONF, "demo", [override])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("second-voice-0db", "second-voice-0dB", "Did you mean 'second-voice-0db'"),
        ("/conditions", "/condition", "Did you mean 'conditions'"),
        ("corpora:", "corpus:", "Did you mean 'corpora'"),
        ("language: en}", "language: en", "line 8"),
        ("# @package _global_\n", "", "# @package _global_"),
        ("\n  tones: {kind: tones, model: model.txt}", " [whisper-tiny]", "under `defaults`"),
    ],
)
def test_a_wrong_study_file_is_refused(bench, earmark, old, new, message):
    bench.edit("conf/study/calls.yaml", old, new)
    assert message in earmark("run", status=2)


def test_a_refused_choice_is_not_recorded(bench, earmark):
    before = (bench.root / "params.yaml").read_text()
    assert "Did you mean 'stresstest'" in earmark("run", "study=stress-test", status=2)
    assert "Did you mean 'v2'" in earmark("run", "methodology=V2", status=2)
    assert "Did you mean 'methodology'" in earmark("run", "methodolgy=v1", status=2)
    assert "write study=demo" in earmark("run", "demo", status=2)
    assert (bench.root / "params.yaml").read_text() == before


def test_overrides_add_up_until_a_study_is_named(bench):
    path = bench.root / "params.yaml"
    for choices in (["seed=1", "compute.workers=1"], ["seed=2", "statistics.clear_change=0.05"]):
        params.save(params.changed(path, choices), path)
    assert params.load(path).overrides == ["compute.workers=1", "seed=2"]
    assert params.load(path).statistics.clear_change == 0.05
    assert "# a file in conf/study/" in path.read_text()
    assert params.changed(path, ["study=demo"]).overrides == []


def test_the_repository_is_a_workspace_made_from_the_template():
    for name, content in scaffold.template_files().items():
        if name.name != "params.yaml":  # which running a study rewrites
            assert (REPOSITORY / name).read_bytes().startswith(content), name


def test_init_overwrites_nothing(bench, earmark):
    assert "already holds" in earmark("init", bench.root, status=2)


def test_init_inside_a_repository_joins_it(bench, earmark):
    earmark("init", "inner")
    assert not (bench.root / "inner/.git").exists()
    assert "transcribe" in bench.shell("dvc", "--cd", "inner", "stage", "list")


def test_new_writes_a_study_and_selects_it(bench, earmark):
    (bench.root / "calls").rename(bench.root / "звонки ${x}")
    arguments = ["--lang", "NO", "--engines", "whisper-tiny, whisper-base", "--conditions", "clean,telephone"]
    assert "4 clips, 4 known speakers" in earmark("new", "2026", "--corpus", "звонки ${x}", *arguments, "--clips", 4)
    study = load_study(bench.root / "conf", params.load(bench.root / "params.yaml").study)
    assert list(study.engines) == ["whisper-tiny", "whisper-base"]
    assert (study.corpora["2026"].path, study.corpora["2026"].language) == ("звонки ${x}/clips.tsv", "no")


def test_new_leaves_nothing_behind_when_the_corpus_is_bad(bench, earmark):
    bench.remove("calls/0.wav")
    assert "line 2: no audio" in earmark("new", "mine", "--corpus", "calls", "--lang", "en", status=2)
    assert not (bench.root / "conf/study/mine.yaml").exists()
    assert params.load(bench.root / "params.yaml").study == "calls"


def test_a_group_override_chooses_among_presets_and_the_studys_own_entries(bench):
    def engines(override):
        return list(load_study(bench.root / "conf", "calls", [override]).engines)

    assert engines("engines=whisper-tiny") == ["whisper-tiny"]
    assert engines("+engines=whisper-tiny") == engines("engines=[tones, whisper-tiny]") == ["tones", "whisper-tiny"]


def test_an_experiment_reads_its_own_copy_of_a_source_and_else_the_main_one(tmp_path):
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/clips.tsv").touch()
    locate = Workspace(tmp_path / "copy", tmp_path).locate
    assert (locate("clips.tsv"), locate("a.wav")) == (tmp_path / "copy/clips.tsv", tmp_path / "a.wav")


def test_the_eleven_configurations_are_priced_or_local():
    engines = load_study(CONF, "eleven-engines").engines
    assert (len(engines), sum(getattr(engine, "price", None) is not None for engine in engines.values())) == (11, 9)


def test_params_are_saved_as_utf8_whatever_the_locale(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("# звонки\n" + (REPOSITORY / "params.yaml").read_text(encoding="utf-8"), encoding="utf-8")
    script = "from pathlib import Path; from earmark.config.params import *; save(load(p := Path('params.yaml')), p)"
    in_ascii = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=in_ascii, check=True)
    assert path.read_text(encoding="utf-8").startswith("# звонки\n")


@pytest.mark.parametrize("listed", ["[]", "# why\n  - seed=1"])
def test_params_stay_valid_as_overrides_come_and_go(bench, listed):
    bench.edit("params.yaml", "[] # changes", f"{listed} # changes")
    path = bench.root / "params.yaml"
    for choices in (["study=demo"], ["engines=a,b", "x.y=[1, 2]"], ["seed=2"], ["study=calls"]):
        chosen = params.changed(path, choices)
        params.save(chosen, path)
        assert params.load(path) == chosen
