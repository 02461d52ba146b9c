import hashlib
import io
import json
import logging
import shutil
import tarfile
import threading
import unicodedata
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
import soundfile
import soxr
from conftest import SENTENCES
from tones import speak

from earmark.corpora import demo
from earmark.corpora.base import Clip
from earmark.corpora.layouts import recognize
from earmark.corpora.librispeech import LibriSpeech
from earmark.corpora.selection import second_voices, select
from earmark.corpora.table import read_clips
from earmark.errors import Absent, BadInput, EarmarkError
from earmark.io import downloads
from earmark.io.downloads import Archive


def clips(*speakers_and_texts):
    return [Clip(str(index), Path(), text, speaker, "") for index, (speaker, text) in enumerate(speakers_and_texts)]


def ids(selection):
    return {clip.clip_id for clip in selection}


def test_selection_spreads_over_speakers_and_ignores_the_order_of_rows():
    source = clips(*[("talkative", "a")] * 50, *[("b", "a"), ("c", "a")] * 3)
    assert Counter(clip.speaker for clip in select(source, 6, seed=0)) == {"talkative": 2, "b": 2, "c": 2}
    assert select(source[::-1], 6, seed=0) == select(source, 6, seed=0)
    assert ids(select(source, 4, seed=0)) < ids(select(source, 9, seed=0))
    assert ids(select(source, 6, seed=0)) != ids(select(source, 6, seed=1))


@pytest.mark.parametrize("seed", range(10))
def test_a_second_voice_is_another_speaker_with_other_text(seed):
    source = clips(("a", "Good day."), ("a", "other"), ("b", "good DAY"), ("b", "[noise]"), (None, "x"), ("c", "bye"))
    assert second_voices(source, source, seed, pinned={"0": ["2"]})["0"].clip_id == "5"


def test_librispeech_is_recognized_and_read(shared):
    found = recognize(shared / "audio/librispeech", "en")
    source = LibriSpeech(**found | {"path": str(found["path"])}).read(Path, download=False)
    assert (len(source), len({clip.speaker for clip in source})) == (190, 40)
    assert all(clip.audio.exists() for clip in source)
    assert len({clip.speaker for clip in select(source, 24, seed=0)}) == 24


def test_a_whole_librispeech_download_gives_the_test_set_alone(tmp_path):
    for subset, speaker in (("test-clean", 1), ("train-clean-100", 2)):
        (tmp_path / f"{subset}/{speaker}/9").mkdir(parents=True)
        (tmp_path / f"{subset}/{speaker}/9/{speaker}-9.trans.txt").write_text(f"{speaker}-9-0 HELLO THERE\n")
    source = LibriSpeech(kind="librispeech", path=".").read(tmp_path.joinpath, download=False)
    assert [(clip.clip_id, clip.reference) for clip in source] == [("1-9-0", "HELLO THERE")]


def test_a_table_takes_windows_paths_and_keeps_further_columns(tmp_path):
    (tmp_path / "t.csv").write_text("Audio;Text;Room\nday 1\\a.b.wav;hello;shop\n")
    (clip,) = read_clips(tmp_path / "t.csv", tmp_path.joinpath)
    assert (clip.clip_id, clip.audio, clip.speaker) == ("day 1/a.b", tmp_path / "day 1/a.b.wav", None)
    assert clip.columns == {"Room": "shop"}


def test_a_speaker_typed_in_several_ways_is_one_speaker(tmp_path):
    (tmp_path / "t.csv").write_text("audio,text,speaker\na.wav,a,Anna K\nb.wav,b, ANNA\u00a0K.\n")
    assert {clip.speaker for clip in read_clips(tmp_path / "t.csv", Path)} == {"anna k"}


def test_the_demo_is_18_sentences_by_three_voices_in_under_3_mb():
    source = demo.Demo(kind="demo", language="en").read(Path, download=False)
    assert Counter(clip.speaker for clip in source) == {"ljspeech": 6, "john": 6, "cori": 6}
    assert sum(clip.audio.stat().st_size for clip in source) < 3_000_000


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    (tmp_path / "content").mkdir()
    (tmp_path / "content/ch01.wav").write_text("noise")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.slow
def test_an_archive_is_downloaded_once_and_only_with_its_checksum(site, tmp_path, kind):
    file = Path(shutil.make_archive(tmp_path / "street", kind, tmp_path / "content"))
    url = f"{site}/{file.name}"
    archive = Archive(url, f"md5:{hashlib.md5(file.read_bytes()).hexdigest()}", "Name a folder.")
    with pytest.raises(EarmarkError, match="does not match its checksum"):
        Archive(url, f"md5:{'0' * 32}", "").unpacked(download=True)
    with pytest.raises(Absent):
        archive.unpacked(download=False)
    archive.unpacked(download=True)
    file.unlink()
    assert (archive.unpacked(download=True) / "ch01.wav").read_text() == "noise"


@pytest.mark.slow
def test_a_failed_download_gives_the_remedy(site):
    with pytest.raises(EarmarkError, match=r"Cannot download .* Name a folder"):
        Archive(f"{site}/gone.zip", f"md5:{'0' * 32}", "Name a folder.").unpacked(download=True)


@pytest.mark.parametrize("name", ["../outside.txt", "a/../../outside.txt", "..\\outside.txt", "{}/outside.txt"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, name):
    name = name.format(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as tar, zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        tar.addfile(tarfile.TarInfo(name), io.BytesIO())
        zipped.writestr(name, "")
    for archive in ("a.tar", "a.zip"):
        with pytest.raises(BadInput, match="leads out of its folder"):
            downloads.unpack(tmp_path / archive, tmp_path / "content")
    assert not (tmp_path / "outside.txt").exists()


def test_an_archive_makes_no_link_and_has_a_limit(tmp_path, monkeypatch):
    link = tarfile.TarInfo("up")
    link.type, link.linkname = tarfile.SYMTYPE, ".."
    with tarfile.open(tmp_path / "a.tar", "w") as tar, zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        tar.addfile(link)
        zipped.writestr("large", "0" * 100)
    monkeypatch.setattr(downloads, "MAX_UNPACKED_BYTES", 99)
    for archive, reason in (("a.tar", "is a link"), ("a.zip", "past the limit")):
        with pytest.raises(BadInput, match=reason):
            downloads.unpack(tmp_path / archive, tmp_path / "content")


@pytest.fixture
def remarks(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("earmark.pipeline.planning.sources"), "handlers", [caplog.handler])
    return caplog


def planned(bench):
    bench.stages("plan")
    return pl.read_parquet((bench.root / "data/plan/clips.parquet").read_bytes())


def new(bench, *options, corpus="calls", status=0):
    (bench.root / "conf/engines").mkdir(exist_ok=True)
    (bench.root / "conf/engines/tones.yaml").write_text("tones: {kind: tones, model: model.txt}\n")
    return bench.earmark(
        "new", "mine", "--corpus", corpus, "--lang", "en", "--engines", "tones", *options, status=status
    )


@pytest.fixture
def newcomer(bench):
    """A sheet from Windows, with stereo calls that came through a Mac."""
    folder = bench.root / "Мои звонки"
    (folder / "Записи").mkdir(parents=True)
    book = openpyxl.Workbook()
    for row in (["Звонки за январь"], [], ["Имя файла", "Расшифровка", "Говорящий", "Город"]):
        book.active.append(row)
    for number, (left, right) in enumerate([("red cat", "dog fox"), ("sun two", "blue red")]):
        call = soxr.resample(np.stack([speak(left), speak(right)], axis=1), 16_000, 8_000)
        name = unicodedata.normalize("NFD", f"Андрей звонок {number}.WAV")
        soundfile.write(folder / "Записи" / name, call, 8_000, "ULAW")
        book.active.append([rf"C:\Users\Оля\Desktop\calls\андрей звонок {number}.wav", right, f"К{number}", "Тверь"])
    book.save(folder / "Calls 2026.xlsx")
    (folder / "~$Calls 2026.xlsx").write_text("lock")
    return folder


@pytest.mark.slow
def test_a_newcomers_folder_runs_with_one_command(bench, newcomer):
    assert "2 clips, 2 known speakers" in new(bench, "--channel", 2, corpus=newcomer)
    bench.stages()
    assert sorted(bench.table("clips").select("clip_id", "hypothesis").rows()) == [
        ("андрей звонок 0", "dog fox"),
        ("андрей звонок 1", "blue red"),
    ]
    assert json.loads(planned(bench)["columns"][0]) == {"Город": "Тверь"}
    recorded = planned(bench)
    shutil.rmtree(newcomer / "Записи")
    assert planned(bench).equals(recorded)


def test_stereo_with_no_choice_is_mixed_down_and_says_so(bench, newcomer, remarks):
    new(bench, corpus=newcomer)
    assert "2 clips have several channels, which are mixed down" in remarks.text


def test_a_table_gives_each_party_its_channel_and_span(bench):
    soundfile.write(bench.root / "call.wav", np.stack([speak("red cat"), speak("dog fox")], axis=1), 16_000)
    (bench.root / "t.csv").write_text("file;text;channel;start;end\ncall;red cat;left;;\ncall;fox;2.0;0,1;0:00.2\n")
    new(bench, corpus="t.csv")
    bench.stages()
    assert sorted(bench.table("clips").select("clip_id", "hypothesis").rows()) == [
        ("call_1", "red cat"),
        ("call_2_0.100", "fox"),
    ]


def test_a_file_of_the_same_name_in_another_folder_is_never_taken_silently(tmp_path):
    for name in ("tuesday/1.wav", "a/2.wav", "b/2.wav", "3.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    rows = ["monday/1.wav", "2.wav", r"C:\x\B\2.wav", r"C:\may\3.wav", r"C:\june\3.wav"]
    (tmp_path / "t.csv").write_text("audio,text\n" + "".join(f"{row},a\n" for row in rows))
    other_day, either, placed, may, june = read_clips(tmp_path / "t.csv", tmp_path.joinpath)
    assert other_day.audio == tmp_path / "monday/1.wav"
    assert "could be" in either.fault
    assert (placed.audio, placed.fault) == (tmp_path / "b/2.wav", None)
    assert "name different folders" in may.fault
    assert june.fault


def test_every_kind_of_fault_is_listed_at_once_and_excluded_only_when_asked(bench):
    bench.record([*SENTENCES, "sun", "fox"])
    bench.remove("calls/0.wav")
    (bench.root / "calls/1.wav").write_bytes((bench.root / "calls/1.wav").read_bytes()[:5000])
    (bench.root / "calls/2.wav").write_bytes(b"")
    (bench.root / "calls/3.wav").write_text("not audio")
    bench.edit("calls/clips.tsv", "cat dog fox", "cat dog fox " * 20)
    bench.edit("calls/clips.tsv", "speaker-7\n", "speaker-7\n5.wav\tsun\tx\n\tred\ty\n")
    expected = ["2: no audio", "truncated", "is empty", "cannot be decoded", "180 letters", "also at", "11: the audio"]
    problems = new(bench, status=2).splitlines()
    assert all(part in problem for part, problem in zip(expected, problems, strict=True))
    assert "2 clips" in new(bench, "--exclude-bad")
    assert planned(bench)["clip_id"].to_list() == ["6", "7"]
    assert "- line-11" in (bench.root / "conf/study/mine.yaml").read_text()


@pytest.mark.slow
def test_clips_are_selected_by_duration_and_column_values(bench):
    assert "Did you mean 'speaker'" in new(bench, "--where", "speker=a", status=2)
    assert "Choose from: 'speaker-0'" in new(bench, "--where", "speaker=a", status=2)
    assert "no clip left" in new(bench, "--min-duration-s", 9, status=2)
    new(bench, "--max-duration-s", 0.4, *(f"--where=speaker=Speaker-{n}" for n in (1, 2, 5)), "--exclude", 2)
    assert planned(bench)["clip_id"].to_list() == ["1"]


@pytest.mark.slow
def test_the_manifest_keeps_a_selection_when_the_corpus_grows_and_moves(bench, remarks):
    new(bench, "--clips", 3)
    first = planned(bench)["clip_id"].to_list()
    bench.record(SENTENCES * 8)
    (bench.root / "calls").rename(bench.root / "elsewhere")
    bench.edit("conf/study/mine.yaml", "calls/", "elsewhere/")
    soundfile.write(bench.root / f"elsewhere/{first[0]}.wav", speak("sun sun sun"), 16_000)
    assert planned(bench)["clip_id"].to_list() == first
    assert "the audio of 1 clips differs from the manifest's" in remarks.text
    bench.edit("conf/study/mine.yaml", "clips: 3", "clips: 5")
    assert set(planned(bench)["clip_id"]) > set(first)
    bench.remove("data/manifest")
    assert not set(planned(bench)["clip_id"]) > set(first)
