import json
import shutil
from pathlib import Path

import polars as pl
import pytest
import soundfile
from tones import speak

from earmark.corpora.checks import Checker
from earmark.corpora.datasets import described, named_in
from earmark.corpora.layouts import recognize
from earmark.errors import BadInput
from earmark.settings import build


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / ".cache"))


def write(name, content=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        soundfile.write(name, speak("red cat dog fox"), 16_000, format="WAV")
    else:
        Path(name).write_text(content)


def read(path, language="ru"):
    found = recognize(Path(path), language)
    corpus = build("corpora", found | {"path": str(found["path"])}, "test")
    return corpus, corpus.read(Path, download=False)


def checked(path, language="ru"):
    corpus, clips = read(path, language)
    Checker(set()).check(clips, clips)
    return corpus.kind, corpus.dataset, [(clip.clip_id, clip.reference, clip.speaker) for clip in clips]


@pytest.mark.parametrize(("language", "speakers"), [("ru", 48), ("ro", 22), ("nl", 64)])
def test_common_voice_is_found_from_above_by_its_language(shared, language, speakers):
    corpus, clips = read(shared / "audio/common-voice", language)
    assert (corpus.dataset, corpus.licence) == ("common-voice", "CC0-1.0")
    assert (len(clips), len({clip.speaker for clip in clips})) == (100, speakers)
    Checker(set()).check(clips, clips[:5])
    with pytest.raises(BadInput, match="Name the one folder to read for 'de'"):
        read(shared / "audio/common-voice", "de")


def test_golos_is_a_nemo_manifest_with_its_own_licence(shared):
    kind, dataset, clips = checked(shared / "audio/golos")
    assert (kind, dataset, len(clips)) == ("nemo", "golos", 15)
    assert clips[2] == ("golos_02", "заказать яблоки зеленые", None)


SAMPLES = {
    "common-voice-scripted/clip_durations.tsv": (0, "no header row"),
    "common-voice-scripted/*validated.tsv": (30, "no audio at"),
    "kaldi/*/*": (38, "does more than decode a file, and Earmark runs none"),
    "lhotse/mini_librispeech/*": (38, "does more than decode a file, and Earmark runs none"),
    "lhotse/ami_ES2011a_supervisions.jsonl": (0, "no ami_ES2011a_recordings.jsonl lies beside it"),
    "lhotse/ami_cuts.json": (2, "no audio at"),
    "lhotse/libri_cuts.json": (1, "no audio at"),
    "nemo/*": (1, "no audio at"),
    "rttm/*": (0, "holds no words"),
    "stm/*.stm": (0, "names no audio"),
    "stm/*.md": (0, "is a document"),
}


@pytest.mark.slow
def test_every_published_sample_reads_or_is_refused_for_a_reason(shared):
    folder = shared / "audio/layouts"
    for file in (file for file in folder.rglob("*") if file.is_file()):
        ((count, reason),) = [outcome for pattern, outcome in SAMPLES.items() if file.match(pattern)]
        assert not count or len(read(file, "en")[1]) == count
        with pytest.raises(BadInput, match=reason):
            checked(file, "en")


def test_common_voice_keeps_unmatched_quotes_and_undoes_proper_ones():
    sentences = ['"Stop, he said.', '"She said ""no""."', 'It ends."', '"Yes" is a word.']
    rows = [f"c\t{n}.mp3\t{sentence}\t2\n" for n, sentence in enumerate(sentences)]
    write("ru/test.tsv", "client_id\tpath\tsentence\tup_votes\n" + "".join(rows))
    write("ru/validated.tsv", "client_id\tpath\tsentence\tup_votes\n")
    assert [clip.reference for clip in read("ru")[1]] == ['"Stop, he said.', 'She said "no".', *sentences[2:]]


def test_spontaneous_speech_selects_its_test_split():
    header = "client_id\taudio_id\taudio_file\tduration_ms\tprompt\ttranscription\tsplit\n"
    write("sps/ss-corpus-ru.tsv", header + "c\t1\ta.mp3\t400\tWhy?\tда\ttest\nc\t2\tb.mp3\t400\tWhy?\t\t\n")
    corpus, (first, second) = read("sps")
    assert corpus.where == {"split": ["test"]}
    assert (first.audio, first.reference, first.stated_s) == (Path("sps/audios/a.mp3"), "да", 0.4)
    assert second.reference is None


def test_fleurs_reads_its_audio_from_the_archive():
    write("all/data/ru_ru/test.tsv", "7\t11.wav\tДа!\tда\tд а |\t6400\tMALE\n7\t12.wav\tДа!\tда\tд а |\t6400\tFEMALE\n")
    write("packed/test/11.wav"), write("packed/test/12.wav")
    shutil.make_archive("all/data/ru_ru/audio/test", "gztar", "packed")
    assert checked("all") == ("fleurs", "fleurs", [("11", "Да!", None), ("12", "Да!", None)])


def test_voxpopuli_finds_audio_by_year():
    header = "id\traw_text\tnormalized_text\tspeaker_id\tsplit\tgender\n"
    write(
        "v/transcribed_data/ru/asr_test.tsv", header + "2018-a.1\tДа.\tда\t9\ttest\tmale\n2019-b\t\tнет\tNone\ttest\t\n"
    )
    write("v/transcribed_data/ru/2018/2018-a.1.ogg"), write("v/transcribed_data/ru/2019/2019-b.ogg")
    assert checked("v") == ("voxpopuli", "voxpopuli", [("2018-a.1", "Да.", "9"), ("2019-b", "нет", None)])


def test_sova_is_a_folder_of_pairs_and_a_lone_transcript_is_reported():
    write("RuDevices/0/a/x.wav"), write("RuDevices/0/a/x.txt", "да\r\nнет\n"), write("RuDevices/README.txt", "")
    assert checked("RuDevices") == ("folder", "sova", [("0/a/x", "да нет", None)])
    write("RuDevices/z.txt", "да")
    with pytest.raises(BadInput, match=r"z.txt: no audio"):
        checked("RuDevices")


def test_kaldi_segments_are_spans_and_a_command_is_never_run():
    write("recipe/wav/r.wav")
    write("recipe/data/test/wav.scp", "r wav/r.wav\np touch ran |\n")
    write("recipe/data/test/segments", "a r 0.1 0.3\nb r 0.3 -1\nc p 0 1\nd r 0 1\n")
    write("recipe/data/test/text", "a cat dog\nb fox\nc red\n")
    write("recipe/data/test/utt2spk", "a s\nb s\nc t\n")
    a, b, c, d = read("recipe/data/test")[1]
    assert (len(a.samples(16_000)), len(b.samples(16_000)), a.speaker) == (3200, 1600, "s")
    assert "wav.scp line 2 is a command" in c.fault
    assert d.reference is None
    assert not list(Path().rglob("ran"))


def test_a_lhotse_supervision_counts_from_its_cut_and_channels_from_zero():
    recording = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "/gone/r.wav"}]}
    part = {"id": "s", "recording_id": "r", "start": 0.5, "duration": 1, "channel": 1, "text": "да", "custom": {"n": 2}}
    cut = {"id": "c", "start": 2, "duration": 4, "supervisions": [part], "recording": recording}
    write("l/r.wav"), write("l/cuts.jsonl", json.dumps(cut) + '\n{"id": "m", "tracks": []}')
    clip, mixed = read("l")[1]
    assert (clip.audio, clip.channel, clip.start_s, clip.end_s) == (Path("l/r.wav"), 2, 2.5, 3.5)
    assert (clip.columns, "not mixed" in mixed.fault) == ({"n": "2"}, True)
    write("l/recordings.jsonl", json.dumps(recording)), write("l/supervisions.jsonl", json.dumps(part))
    assert [(clip.start_s, clip.end_s) for clip in read("l")[1]] == [(0.5, 1.5)]


def test_a_nemo_offset_marks_a_span_and_a_duration_reveals_truncation():
    rows = [{"offset": 0.1, "duration": 0.2}, {"duration": 3}]
    (
        write("n/a.wav"),
        write("n/dev.json", "\n".join(json.dumps({"audio_filepath": "a.wav", "text": "a"} | r) for r in rows)),
    )
    assert len(read("n")[1][0].samples(16_000)) == 3200
    with pytest.raises(BadInput, match=r"line 2: .* 0.40 s of the 3 s stated"):
        checked("n")


def test_a_hugging_face_audio_folder_gives_its_test_split():
    for split in ("train", "test"):
        write(f"h/{split}/{split}.wav"), write(f"h/{split}/metadata.csv", f"file_name,transcription\n{split}.wav,да\n")
    assert checked("h") == ("huggingface", None, [("test", "да", None)])


def test_hugging_face_parquet_holds_its_audio():
    write("a.wav"), write("h/data/.keep", "")
    for shard, name in (("train-0", "t"), ("test-0", "a"), ("test-1", "../../b")):
        sound = {"bytes": Path("a.wav").read_bytes(), "path": f"{name}.wav"}
        row = {"id": 1, "audio": sound, "transcription": "да", "raw_transcription": "Да!", "speaker_id": 4}
        pl.DataFrame([row]).write_parquet(f"h/data/{shard}.parquet")
    assert checked("h") == ("huggingface", None, [("a", "Да!", "4"), ("b", "Да!", "4")])


def test_other_tables_in_a_folder_are_passed_over():
    write("golos/a.wav"), write("golos/a.txt", "да"), write("golos/prices.csv", "item,price\ntea,2\n")
    assert checked("golos") == ("folder", None, [("a", "да", None)])
    write("golos/calls.csv", "file,text\na.wav,нет\n")
    assert checked("golos") == ("table", None, [("a", "нет", None)])


@pytest.mark.parametrize(
    ("folder", "dataset", "licence"),
    [("LibriSpeech", "librispeech", "CC-BY-4.0"), ("Russian LibriSpeech", "russian-librispeech", None)],
)
def test_a_corpus_that_is_named_after_librispeech_does_not_get_its_licence(tmp_path, folder, dataset, licence):
    found = described(named_in(tmp_path / folder / "manifest.json"))
    assert (found["dataset"], found["licence"]) == (dataset, licence)
