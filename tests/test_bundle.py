import hashlib
import json
import re
import shutil
import tarfile
import time
from pathlib import Path

import polars as pl
import pytest
import soundfile
from ruamel.yaml import YAML
from tones import speak

from earmark.config.study import load_study
from earmark.errors import EarmarkError
from earmark.io.parquet import read_table, write_table
from earmark.publishing import checksums, description
from earmark.publishing.licences import of_mixture, recognized
from earmark.publishing.rights import rights_of
from earmark.publishing.rows import Labelling, public_rows
from earmark.publishing.verify import verify
from earmark.store import shards

STUDY = "conf/study/calls.yaml"
CORPUS = "language: en}"
LICENSED = "language: en, licence: cc by 4.0, origin: The tone choir}"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "public [1]"


@pytest.fixture
def licensed(bench):
    bench.edit(STUDY, CORPUS, LICENSED)
    return bench


def add(bench, text):
    (bench.root / STUDY).write_text((bench.root / STUDY).read_text() + text)


def everything_in(folder):
    """Every file's name, every column's name and every text."""
    found = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    found += [(folder / name).read_text() for name in ("README.md", "study.json", "SHA256SUMS")]
    for table in map(read_table, folder.glob("*.parquet")):
        found += [*table.columns, *(cell for column in table.select(pl.col(pl.String)) for cell in column.drop_nulls())]
    return "\n".join(found)


def failure(folder):
    with pytest.raises(EarmarkError) as failed:
        verify(folder)
    assert failed.value.exit_status == 1
    return str(failed.value)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("cc by 4.0", "CC-BY-4.0"),
        ("Creative Commons Attribution-ShareAlike 3.0 Unported License", "CC-BY-SA-3.0"),
        ("Attribution 4.0 International (CC BY 4.0)", "CC-BY-4.0"),
        ("https://creativecommons.org/licenses/by-nc/4.0/", "CC-BY-NC-4.0"),
        ("https://creativecommons.org/publicdomain/zero/1.0/", "CC0-1.0"),
        ("CC0", "CC0-1.0"),
        ("Apache License, Version 2.0", "Apache-2.0"),
        ("The MIT License", "MIT"),
        ("CC-BY-4.0 (internal use only)", None),
        ("CC-BY-4.0, только для своих", None),
        ("not CC-BY", None),
        ("proprietary", None),
        ("", None),
    ],
)
def test_a_licence_is_known_however_it_is_typed_but_only_whole(written, name):
    assert getattr(recognized(written), "name", None) == name


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        (["CC-BY-4.0", "CC-BY-SA-3.0"], "CC-BY-SA-3.0"),
        (["CC-BY-SA-4.0", "CC-BY-SA-3.0"], "CC-BY-SA-4.0"),
        (["CC-BY-NC-4.0", "CC-BY-NC-SA-4.0"], "CC-BY-NC-SA-4.0"),
        (["CC-BY-NC-4.0", "CC0"], "CC-BY-NC-4.0 AND CC0-1.0"),
        (["CC-BY-NC-4.0", "CC-BY-SA-3.0"], None),
        (["CC-BY-NC-SA-4.0", "CC-BY-SA-3.0"], None),
        (["Ours", "CC-BY-SA-3.0"], None),
    ],
)
def test_share_alike_decides_the_licence_of_a_mixture_and_bears_no_further_restriction(parts, name):
    assert of_mixture([recognized(part, ["ours"]) for part in parts]) == name


def test_an_engine_keeps_its_decoding_settings_and_loses_its_endpoint_prompt_and_model_path():
    hosted = {"kind": "openai", "url": "http://gpu7.corp", "model": "/models/ours", "prompt": "Acme", "temperature": 0}
    assert description._engine(hosted | {"revision": "anna's"}) == {
        "kind": "openai",
        "temperature": 0,
        "withheld": ["prompt"],
    }
    assert description._engine({"kind": "openai", "model": "whisper-1"}) == {"kind": "openai", "model": "whisper-1"}


@pytest.mark.parametrize("model", ["MAI-Transcribe-2", "mai-transcribe-1.5", "whisper-large-v3", "google/chirp-3"])
def test_a_model_that_a_preset_only_prices_is_named_too(model):
    assert description._engine({"kind": "openai-compatible", "model": model})["model"] == model


@pytest.mark.slow
def test_a_librispeech_bundle_has_no_original_id_and_the_workspace_s_figures(bench, shared, out):
    texts = sorted((shared / "audio/librispeech").rglob("*.trans.txt"))
    said = dict(line.split(" ", 1) for file in texts for line in file.read_text().splitlines())
    heard = "".join(f"{clip}\t{text.replace(' THE ', ' ')}\n" for clip, text in said.items())
    (bench.root / "deaf.tsv").write_text("id\thypothesis\n" + heard)
    corpus = ["--corpus", shared / "audio/librispeech", "--lang", "en", "--clips", 8]
    bench.earmark("new", "books", *corpus, "--engines", "whisper-tiny", "--conditions", "clean")
    bench.earmark("import", "deaf.tsv")
    bench.edit("params.yaml", "overrides: []", "overrides: [engines=deaf]")
    bench.stages()
    bench.earmark("publish", out)

    ours, public = bench.table("clips"), read_table(out / "clips.parquet")
    content = everything_in(out)
    assert not set(ours["speaker"]) & set(re.findall(r"[\w.]+", content))
    assert not re.search(r"\d+-\d+-\d{4}", content)
    assert public["speaker"].n_unique() == len(list(out.rglob("*.flac"))) == 8
    assert public["clip_id"].is_sorted()
    assert public["reference"].to_list() != ours["reference"].to_list()
    figures = ["errors", "ref_words", "wer", "wer_low", "wer_high", "unit"]
    assert read_table(out / "summary.parquet").select(figures).equals(bench.table("summary").select(figures))
    assert "Panayotov" in (out / "README.md").read_text()
    assert "Recomputed the counts of 8 hypotheses" in bench.earmark("verify", out)


@pytest.mark.slow
def test_a_bundle_fails_on_any_changed_byte_or_file_and_on_an_edit_with_mended_checksums(licensed, out, monkeypatch):
    add(licensed, "compute: {hourly_rate: 2}\n")
    licensed.stages()
    licensed.earmark("publish", out)
    monkeypatch.chdir(out.parent)
    assert "Recomputed every figure of 2 runs" in licensed.earmark("verify", out)
    card = (out / "README.md").read_bytes()
    assert f"{hashlib.sha256(card).hexdigest()}  README.md\n" in (out / "SHA256SUMS").read_text()

    for path in (path for path in out.rglob("*") if path.is_file()):
        content = path.read_bytes()
        for at in [*range(80), len(content) - 1] if path.name == "SHA256SUMS" else [len(content) // 2]:
            path.write_bytes(content[:at] + bytes([content[at] ^ 32]) + content[at + 1 :])
            assert path.name in failure(out)
        path.unlink()
        assert f"{path.name} is missing" in failure(out)
        path.write_bytes(content)
    (out / ".extra").touch()
    assert ".extra is not listed" in licensed.earmark("verify", out, status=1)
    (out / ".extra").unlink()

    def after(name, change):
        content = (out / name).read_bytes()
        if isinstance(change, pl.Expr):
            write_table(read_table(out / name).with_columns(change), out / name)
        else:
            (out / name).write_bytes(change)
        checksums.write(out)
        said = failure(out)
        (out / name).write_bytes(content)
        return said

    for column in ("wer", "wer_high", "delta_low", "cost", "reply_ms_p50"):
        assert f"summary.parquet: {column} of" in after("summary.parquet", pl.col(column).fill_null(1) + 1e-4)
    assert "clips.parquet: errors of" in after("clips.parquet", pl.col("errors") * 0)
    assert "clips.parquet: errors of" in after("clips.parquet", pl.col("reference").alias("hypothesis"))
    assert "common base" in after("clips.parquet", (pl.col("clip_id") != pl.col("clip_id").min()).alias("in_base"))
    assert "scored under v2:en:0" in after("clips.parquet", pl.lit("v2:en:0").alias("signature"))
    assert "README.md does not show" in after("README.md", card.replace(b"| 6 |", b"| 60 |"))
    assert "tables of a bundle" in after("study.json", b'{"format": 1}')
    first, second, *_ = (out / "audio/calls/clean").iterdir()
    assert f"{first.name} is not the audio" in after(first.relative_to(out), second.read_bytes())

    (out / "study.json").write_text((out / "study.json").read_text().replace('"format": 2', '"format": 99'))
    checksums.write(out)
    assert "Upgrade Earmark" in licensed.earmark("verify", out, status=2)


@pytest.mark.slow
def test_a_bundle_is_rescored_and_compared_with_no_workspace(licensed, out, monkeypatch):
    licensed.stages()
    licensed.earmark("publish", out)
    monkeypatch.chdir(out.parent)
    licensed.earmark("rescore", out, "--methodology", "v1", "--output", "again")
    # v1 does not take `1` for `one`, which two of the 20 words are.
    assert read_table(out.parent / "again/summary.parquet").filter(condition="clean")["wer"].item() == 0.1
    assert json.loads(licensed.earmark("compare", out, "--json"))["ranking"][0]["wer"] == 0
    paired = licensed.earmark("compare", f"tones/clean@{out}", f"tones/second-voice-0db@{out}", "--json")
    assert json.loads(paired)["pairs"][0]["delta"] == licensed.run("second-voice-0db")["delta"]


@pytest.mark.slow
def test_a_corpus_with_no_licence_gives_figures_only_until_its_owner_declares_one(bench, out, monkeypatch):
    bench.edit(STUDY, CORPUS, "language: en, origin: Calls to Acme}")
    (bench.root / "conf/terms.txt").write_text("fox\nZebra Plus\n")
    bench.stages()
    assert "no licence is recorded. If they are yours to share, set corpora.calls.licence" in bench.earmark(
        "publish", out
    )
    assert not re.search(r"\b(red|green|fox|Zebra|Acme|speaker-\d|flac)\b", everything_in(out))
    assert read_table(out / "clips.parquet").filter(condition="clean")["ref_words"].sum() == 20
    assert "Not recomputed: each clip's counts in calls" in bench.earmark("verify", out)
    assert "figures only for calls" in bench.earmark("rescore", out, "--methodology", "v1", status=2)
    assert json.loads(bench.earmark("compare", out, "--json"))["ranking"][0]["clips"] == 6

    for settings, said in {
        "licence: CC BY-ND 4.0, origin: Us": "allows no derivatives",
        "licence: CC BY 4.0": "asks for credit",
        "licence: CC0, dataset: common-voice": "Common Voice's terms",
        "licence: Acme Open": "add 'Acme Open' to the study's list `publishable`",
    }.items():
        study = re.sub(r"language: en.*}", f"language: en, {settings}}}", (bench.root / STUDY).read_text())
        (bench.root / STUDY).write_text(study)
        shutil.rmtree(out)
        assert said in bench.earmark("publish", out)
        assert "fox" not in everything_in(out)
    add(bench, "publishable: [acme open]\n")
    shutil.rmtree(out)
    assert "calls: texts (Acme Open), and audio under clean" in bench.earmark("publish", out)
    assert json.loads((out / "study.json").read_text())["terms"] == ["fox"]


@pytest.mark.slow
def test_noisy_audio_needs_the_noise_s_licence_and_private_fields_stay_behind(licensed, out):
    soundfile.write(licensed.root / "acme-shop.wav", speak("sun"), 16_000)
    licensed.record(["red cat one", "green dog two", "blue fox three", "boom", "cat dog fox", "one two"])
    shop, pairs = "{kind: noise, source: acme-shop.wav, snr_db: 20}", "{kind: join, clips: 2}"
    add(licensed, f"conditions:\n  shop: {shop}\n  pairs: {pairs}\n")
    licensed.stages()
    said = licensed.earmark("publish", out)
    assert "Add {source: acme-shop.wav, licence: …, origin: …}" in said
    assert sorted(path.name for path in (out / "audio/calls").iterdir()) == ["clean", "second-voice-0db"]
    ours, content = licensed.table("clips"), everything_in(out)
    private = ["speaker", "site", "key", "attempt", "recipe", "error", "noise", "source_sha256"]
    values = [*(ours[name].drop_nulls() for name in private), licensed.table("summary")["base_id"].drop_nulls()]
    assert [value for column in values for value in [*column, "acme", "model.txt"] if value in content] == []

    further = ours.with_columns(columns=pl.lit('{"phone": "555"}'), details=pl.lit('{"muted": [{"word": "555"}]}'))
    rows = public_rows(further, {}, Labelling({}, {}, {}, {}), texts=True, heard=[])
    assert rows.select("columns", "details").unique().rows() == [(None, '{"muted": [{}]}')]

    recipes = (licensed.root / "data/plan/recipes.parquet").read_bytes()
    add(licensed, "noise:\n  credits: [{source: ./acme-shop.wav, licence: CC BY-SA 3.0, origin: '<b>[Ann](x)</b>'}]\n")
    licensed.stages("plan")
    assert (licensed.root / "data/plan/recipes.parquet").read_bytes() == recipes
    shutil.rmtree(out)
    assert "shop (CC-BY-SA-3.0)" in licensed.earmark("publish", out)
    card = (out / "README.md").read_text()
    assert "With &#60;b&#62;&#91;Ann&#93;(x)&#60;/b&#62;: CC-BY-SA-3.0" in card
    assert YAML(typ="safe").load(card.split("---\n")[1])["language"] == ["en"]


def test_nothing_is_written_over_files_from_stale_scores_or_with_a_key_or_a_path(licensed, out, monkeypatch):
    assert "no scores yet" in licensed.earmark("publish", out, status=2)
    licensed.stages()
    assert "no empty folder" in licensed.earmark("publish", "conf", status=2)
    licensed.edit(STUDY, "The tone choir", f"'See {licensed.root}/notes'")
    assert "holds the path of the workspace" in licensed.earmark("publish", out, status=1)
    licensed.edit(STUDY, str(licensed.root), "our")
    monkeypatch.setenv("ACME_TOKEN", "green dog two")
    assert "the column reference holds the value of ACME_TOKEN" in licensed.earmark("publish", out, status=1)
    add(licensed, "compute: {hourly_rate: 2}\n")
    assert "prices or terms have changed" in licensed.earmark("publish", out, status=2)
    licensed.edit("calls/clips.tsv", "red cat one", "red cat two")
    assert "not those of the study as it is now" in licensed.earmark("publish", out, status=2)
    assert not list(out.parent.glob("public*")) + list(out.parent.glob(".*"))


@pytest.mark.slow
def test_each_corpus_of_a_study_goes_by_its_own_licence(licensed, out, monkeypatch):
    rows = "".join(f"{at}.wav\t{text}\tone of us\tcat dog sun\n" for at, text in [(4, "cat dog fox"), (3, "sun")])
    (licensed.root / "calls/more.tsv").write_text("audio\ttext\tspeaker\tcorrected_text\n" + rows)
    add(licensed, "  secret: {kind: table, path: calls/more.tsv, language: en}\n")
    add(licensed, "  open: {kind: table, path: calls/more.tsv, language: en, licence: CC0}\n")
    licensed.edit(STUDY, ", second-voice-0db", "")
    licensed.stages()
    licensed.earmark("publish", out)
    clips, summary = (read_table(out / f"{name}.parquet") for name in ("clips", "summary"))
    assert clips.filter(corpus="secret").select("reference", "hypothesis", "columns").unique().rows() == [(None,) * 3]
    assert clips["clip_id"].n_unique() == 10
    assert dict(summary.select("corpus", "known_errors").rows()) == {"calls": None, "secret": None, "open": 2}
    assert sorted(path.name for path in (out / "audio").iterdir()) == ["calls", "open"]

    monkeypatch.chdir(out.parent)
    licensed.earmark("rescore", out, "--methodology", "v1", "--output", "again")
    assert read_table(out.parent / "again/summary.parquet")["corpus"].to_list() == ["calls", "open"]


def test_demand_s_licence_is_known_and_does_not_mix_with_non_commercial_speech(licensed):
    def rights(licence):
        overrides = ["conditions=street-0db,telephone", f"corpora.calls.licence={licence}"]
        return rights_of(load_study(licensed.root / "conf", "calls", overrides), licensed.root.joinpath)

    street = rights("CC-BY-4.0").audio["calls", "street-0db"]
    assert street["licence"] == "CC-BY-SA-3.0"
    assert "Thiemann" in street["sounds"][0]["origin"]
    assert rights("CC-BY-NC-4.0").audio == {("calls", "telephone"): {"licence": "CC-BY-NC-4.0", "sounds": []}}


@pytest.mark.parametrize("method", ["sign-flip", "clip-bootstrap"])
@pytest.mark.slow
def test_a_bundle_of_the_first_release_verifies_by_the_rules_that_made_it(earmark, tmp_path, method):
    """Today's rules would give these clips another base, other intervals and other flags."""
    with tarfile.open(Path(__file__).parent / "bundles/statistics-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / method
    assert "Recomputed every figure of 6 runs" in earmark("verify", folder)
    assert "shy failed on" in earmark("compare", folder)
    assert "as an earlier Earmark scored them" in earmark("report", folder, "--output", tmp_path / "report")
    earmark("rescore", folder, "--methodology", "v3", "--output", tmp_path / "again")
    bases = (
        read_table(each / "summary.parquet").filter(engine="steady")["clips"][0]
        for each in (folder, tmp_path / "again")
    )
    assert list(bases) == [13, 16]
    summary = read_table(folder / "summary.parquet")
    write_table(summary.with_columns(pl.col("wer_high") + 0.001), folder / "summary.parquet")
    checksums.write(folder)
    assert "summary.parquet: wer_high of" in failure(folder)


def test_the_times_of_the_audio_files_follow_their_labels_and_not_the_shards(licensed, out, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)
    licensed.stages()
    write_bytes = Path.write_bytes
    # A file system's clock may be too coarse to tell the writes apart.
    monkeypatch.setattr(Path, "write_bytes", lambda path, content: (time.sleep(0.005), write_bytes(path, content)))
    licensed.earmark("publish", out)

    files = sorted(out.rglob("*.flac"))
    assert len(files) == len(list(licensed.root.glob("data/rendered/*.zip"))) > 1
    assert (times := [file.stat().st_mtime_ns for file in files]) == sorted(times)
