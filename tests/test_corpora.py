import hashlib
import shutil
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from earmark.corpora import demo
from earmark.corpora.base import Clip
from earmark.corpora.layouts import recognize
from earmark.corpora.librispeech import LibriSpeech
from earmark.corpora.selection import second_voices, select
from earmark.corpora.table import read_clips
from earmark.downloads import Archive
from earmark.errors import Absent, EarmarkError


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


def test_a_failed_download_gives_the_remedy(site):
    with pytest.raises(EarmarkError, match=r"Cannot download .* Name a folder"):
        Archive(f"{site}/gone.zip", f"md5:{'0' * 32}", "Name a folder.").unpacked(download=True)
