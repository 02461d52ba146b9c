"""Corpora as call centres keep them: languages, sides, transcripts in files, and blanks."""

import json
import logging
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from tones import speak

from earmark import methodologies
from earmark.corpora.base import language_codes
from earmark.corpora.checks import Checker
from earmark.corpora.commands import decoded_by
from earmark.corpora.layouts import recognize
from earmark.errors import BadInput
from earmark.pipeline.planning.sources import Sources
from earmark.settings import build
from earmark.store.manifest import Manifest
from earmark.workspace import Workspace

VTT = "WEBVTT\n\n00:00.000 --> 00:01.000\n{}\n"
SRT = "1\n00:00:00,000 --> 00:00:01,000\n{}\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setattr(logging.getLogger("earmark"), "handlers", [caplog.handler])


def write(files):
    """Write each file under c/. A tuple holds what is said on each channel of a recording."""
    for name, content in files.items():
        Path("c", name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".wav"):
            soundfile.write(f"c/{name}", np.stack(list(map(speak, content or ("red cat",))), axis=1), 16_000)
        else:
            Path("c", name).write_text(content)


def corpus(lang="", **settings):
    found = recognize(Path("c"), language_codes(lang), sided="sides" in settings)
    return build("corpora", found | {"path": str(found["path"])} | settings, "test")


def planned(lang="", manifest=None, **settings):
    manifest = manifest or Manifest(Workspace(Path.cwd(), Path.cwd()))
    return Sources(Path, manifest, download=False).clips("c", corpus(lang, **settings), 0)


def by_id(clips, column):
    return dict(clips.select("clip_id", column).rows())


def pairs(*names):
    return {name + suffix: content for name in names for suffix, content in ((".wav", ()), (".txt", "red cat"))}


CALL = ("red cat", "dog fox")


def test_a_language_column_goes_before_the_given_language_and_a_blank_cell_takes_that():
    rows = "a.wav,x,de-AT\nb.wav,x,German\nc.wav,x,Deutsch\nd.wav,x,EN\ne.wav,x,\n"
    write(dict.fromkeys([f"{name}.wav" for name in "abcde"]) | {"t.csv": "audio,text,Language\n" + rows})
    assert planned("fr")["language"].to_list() == ["de", "de", "de", "en", "fr"]
    assert planned("fr", where={"language": "de"})["clip_id"].to_list() == ["a", "b", "c"]
    assert set(planned("fr", columns={"language": None})["language"]) == {"fr"}
    with pytest.raises(BadInput, match="line 6: nothing says what language"):
        planned()


@pytest.mark.parametrize(
    ("cells", "lang", "refusal"),
    [
        (("de", "de"), "ru", "is in de, and not in ru. Its column 'lang' says so"),
        (("de", "en, de"), "", "line 3: 'en, de' is no language"),
        (("", ""), "", "does not say what language each clip is in. Give it with --lang"),
    ],
)
def test_a_language_that_is_contradicted_or_unknown_is_refused(cells, lang, refusal):
    write({"a.wav": (), "b.wav": (), "t.csv": "audio;text;lang\na.wav;x;{}\nb.wav;x;{}\n".format(*cells)})
    with pytest.raises(BadInput, match=refusal):
        planned(lang)


@pytest.mark.parametrize(
    ("names", "lang", "expected"),
    [
        (["de/1", "en/1"], "", "de en"),
        (["de/1", "en/1"], "en", "de en"),
        (["German/1", "en-US/1"], "", "de en"),
        (["de/it/1", "en/hr/1"], "", "de en"),
        (["en/1", "it/1"], "en,it", "en it"),
        (["1_de", "2_en"], "", "de en"),
        (["1.de", "2"], "en", "de en"),
        (["hr/1", "it/1"], "en", "en en"),
        (["ana_de_souza", "bob"], "pt", "pt pt"),
        (["en/1", "it/1"], "en", "'it' in a path may be a language. If it is, give `--lang en,it`"),
        (["de/1", "en/1", "misc/1"], "en", "'de' in a path may be a language"),
        (["de/1", "de/2"], "ru", "is in de, and not in ru"),
        (["de/1.en", "en/2"], "", "names the languages de and en"),
        (["hr/1", "it/1"], "", "does not say what language.*'hr' in a path may be"),
    ],
)
def test_a_path_gives_the_language_only_where_it_is_unambiguous(names, lang, expected):
    write(pairs(*names))
    if len(expected) == 5:
        assert " ".join(planned(lang)["language"]) == expected
    else:
        with pytest.raises(BadInput, match=expected):
            planned(lang)


def test_a_folder_that_may_be_a_language_is_never_passed_over_in_silence(caplog):
    write(pairs("hr/1", "sales/1"))
    planned("en")
    assert "'hr' in a path may be a language. If it is, give `--lang en,hr`" in caplog.text


def test_subtitles_are_transcripts_and_their_tag_is_the_language():
    write({"a.wav": (), "a.de.vtt": VTT.format("<v Anna>rot"), "b.wav": (), "b.en-GB.srt": SRT.format("red")})
    assert planned().select("clip_id", "reference", "language", "speaker").rows() == [
        ("a", "rot", "de", "anna"),
        ("b", "red", "en", None),
    ]
    write({"a.en.vtt": VTT.format("red")})
    with pytest.raises(BadInput, match="another transcript of the same audio"):
        planned()


def test_a_format_that_one_recording_passes_over_is_the_reference_of_none():
    write(pairs("a") | {"a.srt": SRT.format("an engine's"), "b.wav": (), "b.srt": SRT.format("an engine's")})
    assert by_id(planned("en", blank="untranscribed"), "reference") == {"a": "red cat", "b": None}


def test_a_column_of_file_names_is_read_and_a_missing_file_is_a_fault():
    write({"a.wav": (), "b.wav": (), "texts/a.txt": "red\ncat", "texts/b.srt": SRT.format("dog")})
    write({"t.csv": "audio,transcript_file\na.wav,texts\\a.txt\nb.wav,B.srt\n"})
    assert by_id(planned("en"), "reference") == {"a": "red cat", "b": "dog"}
    Path("c/texts/b.srt").unlink()
    with pytest.raises(BadInput, match=r"line 3: .*B.srt"):
        planned("en")


@pytest.mark.parametrize(
    ("left", "right", "sides"),
    [
        ("call.agent.txt", "call.customer.txt", []),
        ("call_Operator.txt", "call_client.txt", []),
        ("call-left.txt", "call-right.txt", []),
        ("call.ch1.txt", "call.ch2.txt", []),
        ("call_channel_0.txt", "call_channel_1.txt", []),
        ("call.en.agent.txt", "call.customer.en.txt", []),
        ("call/agent.txt", "call/customer.txt", []),
        ("Agent/call.txt", "Customer/call.txt", []),
        ("agent_call.txt", "customer_call.txt", []),
        ("call.customer.txt", "call.agent.txt", ["customer", "agent"]),
        ("call.client.txt", "call.operator.txt", "customer,agent"),
        ("call.doctor.txt", "call.patient.txt", ["doctor", "patient"]),
    ],
)
def test_each_side_of_a_call_is_a_clip_on_its_channel(left, right, sides):
    write({"call.wav": CALL, left: "red cat", right: "dog fox"})
    clips = corpus("en", sides=sides).read(Path, download=False)
    assert sorted((clip.clip_id, clip.channel, clip.reference) for clip in clips) == [
        ("call_1", 1, "red cat"),
        ("call_2", 2, "dog fox"),
    ]
    assert len({clip.columns["side"] for clip in clips}) == 2


def test_an_assumed_order_of_sides_is_stated_and_needs_a_call_that_can_show_it_wrong(caplog):
    write({"call.wav": CALL, "call.agent.txt": "red cat", "call.customer.txt": "dog fox"})
    planned("en")
    assert "takes agent on channel 1 and customer on channel 2" in caplog.text
    with pytest.raises(BadInput, match="no call has both sides in this study"):
        planned("en", channel=2)
    assert by_id(planned("en", channel=2, sides=["agent", "customer"]), "reference") == {"call_2": "dog fox"}


@pytest.mark.parametrize(
    ("files", "refusal"),
    [
        ({"call.wav": ("red cat",)}, r"has one channel.*\n.*has one channel"),
        ({"call.wav": ("red cat", "red cat")}, r"same sound on both channels.*\n.*same sound"),
        ({"call.wav": CALL, "call.nurse.txt": "red"}, "'nurse' is no side of a call"),
    ],
)
def test_sides_that_cannot_be_told_apart_are_refused(files, refusal):
    write({"call.agent.txt": "red cat", "call.customer.txt": "dog fox"} | files)
    with pytest.raises(BadInput, match=refusal):
        planned("en")


def test_a_sheet_gives_each_side_its_text_speaker_and_channel():
    header = "file,Agent Text,customer_text,agent_id,agent_channel,customer_channel,queue\n"
    write({"a.wav": CALL, "b.wav": CALL, "t.csv": header + "a,red,dog,Ann,1,2,x\nb,fox,cat,Ann,right,left,y\n"})
    clips = planned("en")
    assert clips.select("clip_id", "reference", "speaker").rows() == [
        ("a_1", "red", "ann"),
        ("a_2", "dog", "customer of a"),
        ("b_1", "cat", "customer of b"),
        ("b_2", "fox", "ann"),
    ]
    assert [json.loads(cells)["side"] for cells in clips["columns"]] == ["agent", "customer", "customer", "agent"]
    assert not any("dog" in cells or "Ann" in cells for cells in clips["columns"])


@pytest.mark.parametrize(
    "sheet",
    [
        "audio,side,text\ncall.wav,agent,red\ncall.wav,customer,dog\n",
        "call_id,agent_text,customer_text\ncall,red,dog\n",
        "id,audio,left,right\ncall,call.wav,red,dog\n",
        "Файл;Текст оператора;Текст клиента\ncall.wav;red;dog\n",
    ],
)
def test_other_sheets_of_sides(sheet):
    write({"call.wav": CALL, "t.csv": sheet})
    assert by_id(planned("en"), "reference") == {"call_1": "red", "call_2": "dog"}


def test_voices_named_like_the_sides_split_one_transcript():
    cues = VTT.format("<v Agent>red") + "\n00:01.000 --> 00:02.000\n<v Customer>dog\n"
    write({"call.wav": CALL, "call.vtt": cues})
    assert by_id(planned("en", sides=[]), "reference") == {"call": "red dog"}
    assert by_id(planned("en", sides=["customer", "agent"]), "reference") == {"call_1": "dog", "call_2": "red"}


def test_a_sheet_beside_the_calls_gives_their_languages_and_agents():
    for name in "ab":
        write(
            {f"audio/{name}.wav": CALL, f"transcripts/{name}.agent.txt": "red", f"transcripts/{name}.client.txt": "x"}
        )
    write({"metadata.csv": "call_id,language,agent_name\na,Dutch,Eva\nb,en,Tom\n"})
    assert planned().select("language", "speaker").rows() == [
        ("nl", "eva"),
        ("nl", "client of a"),
        ("en", "tom"),
        ("en", "client of b"),
    ]
    Path("c/metadata.csv").write_bytes("call_id,language,agent_name\na,nl,Zoë\n".encode("cp1252"))
    with pytest.raises(BadInput, match=r"metadata.csv line 2: the file is not UTF-8"):
        planned("en")


def assert_the_same_clips_without(audio):
    settings, manifest = corpus("en"), Manifest(Workspace(Path.cwd(), Path.cwd()))
    before = planned("en", manifest)
    manifest.clips = manifest.new_tables.get
    for name in audio:
        Path("c", name).unlink()
    assert Sources(Path, manifest, download=False).clips("c", settings, 0).equals(before)


@pytest.mark.parametrize(
    "audio",
    [{"call.wav": CALL}, {"wav/call.wav": CALL}, {"text/call.agent.wav": (), "text/call.customer.wav": ("dog",)}],
)
def test_the_manifest_stands_in_for_the_audio_of_calls(audio):
    write(audio | {"text/call.agent.txt": "red cat", "text/call.customer.txt": "dog"})
    assert_the_same_clips_without(audio)


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "audio,text\na.wav,red cat\nb.wav, \n"},
        {"t.jsonl": '{"audio": "a.wav", "text": "red cat"}\n{"audio": "b.wav", "text": null}\n'},
        {"a.txt": "red cat", "b.txt": "\n"},
        {"a.txt": "red cat"},
        {"wav.scp": "a a.wav\nb b.wav\n", "text": "a red cat\n"},
    ],
)
def test_a_blank_text_is_refused_until_it_is_silence_or_untranscribed(files):
    write({"a.wav": (), "b.wav": ()} | files)
    with pytest.raises(BadInput, match=r"is blank \(1 of 2 are\).*`blank: silence`.*`blank: untranscribed`"):
        planned("en")
    assert by_id(planned("en", blank="silence"), "reference") == {"a": "red cat", "b": ""}
    assert by_id(planned("en", blank="untranscribed"), "reference") == {"a": "red cat", "b": None}


def test_silence_and_untranscribed_clips_stay_apart_in_one_corpus():
    write({"a.wav": CALL, "a.agent.txt": "red cat", "a.customer.txt": "[silence]"})
    write({"b.wav": CALL, "b.agent.txt": "red cat", "c.wav": CALL})
    written, bare = {"a_1": "red cat", "a_2": "", "b_1": "red cat"}, dict.fromkeys(["b_2", "c_1", "c_2"])
    assert by_id(planned("en", blank="untranscribed"), "reference") == written | bare


@pytest.mark.parametrize(("encoding", "text"), [("PCM_16", "[silence]"), ("ALAW", "[silence]"), ("ALAW", "{ @ / um }")])
def test_digital_silence_is_refused_only_with_words(encoding, text):
    write(pairs("a", "b") | {"b.txt": text})
    soundfile.write("c/b.wav", np.zeros(8_000), 8_000, encoding)
    manifest = Manifest(Workspace(Path.cwd(), Path.cwd()))
    manifest.note_decoded(planned("en", manifest))
    write({"b.txt": "dog"})
    with pytest.raises(BadInput, match=r"b.wav is digital silence, and its transcript has words"):
        planned("en", manifest)


def test_ljspeech_keeps_its_quotes_and_a_speaker_column_is_not_taken_for_the_text():
    write({"wavs/LJ-1.wav": (), "wavs/LJ-2.wav": ()})
    write({"metadata.csv": 'LJ-1|"Red, he said|"Red, he said\nLJ-2|in 1469, red|in fourteen sixty-nine, red\n'})
    assert by_id(planned("en"), "reference") == {"LJ-1": '"Red, he said', "LJ-2": "in 1469, red"}
    write({"metadata.csv": "LJ-1|anna|red cat\nLJ-2|bob|dog\n"})
    with pytest.raises(BadInput, match="Add a first line that names the columns"):
        planned("en")


def shard(name, *rows):
    write({"a.wav": ()})
    sound = Path("c/a.wav").read_bytes()
    Path("c", name).parent.mkdir(parents=True, exist_ok=True)
    rows = rows or [{"text": name[:8]}]
    audio = [{"audio": {"bytes": sound, "path": f"{number}.wav"}} for number in range(len(rows))]
    pl.DataFrame([each | row for each, row in zip(audio, rows, strict=True)]).write_parquet(f"c/{name}.parquet")


def test_voxpopuli_in_parquet_has_no_silence_and_no_speaker_called_none():
    row = {"raw_text": "Red.", "normalized_text": "red", "speaker_id": "7", "language": 0}
    shard("en/test-00000-of-00001", row, row | {"raw_text": "", "speaker_id": "None"})
    assert planned("en").select("reference", "speaker").rows() == [("Red.", "7"), ("red", None)]


def test_parquet_splits_and_languages_are_never_merged_or_taken_silently(caplog):
    shard("de/ami-train-00000-of-00001")
    with pytest.raises(BadInput, match="is in de, and not in ru"):
        planned("ru")
    assert planned()["language"].to_list() == ["de"]
    assert "this is the split `train`" in caplog.text
    shard("de/ami-test-00000-of-00001", {"text": "test"})
    assert planned("de")["reference"].to_list() == ["test"]
    with pytest.raises(BadInput, match="several sets: ami-test, ami-train"):
        planned("de", split=None)
    shard("it/ami-test-00000-of-00001", {"text": "prova"})
    assert by_id(planned("de,it"), "language") == {"de/0": "de", "it/0": "it"}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("flac -c -d -s /data/a.flac |", ("/data/a.flac", None)),
        ("flac -cds 'my calls/a.flac' |", ("my calls/a.flac", None)),
        ("/kaldi/tools/sph2pipe_v2.5/sph2pipe -f wav -p -c 2 a.sph |", ("a.sph", 2)),
        ("sph2pipe -f wav -p -c 1 a.sph | sox -t wav - -r 16000 -t wav - |", ("a.sph", 1)),
        ("sox a.mp3 -t wav -r 16k -b 16 -e signed - remix 2 |", ("a.mp3", 2)),
        ("ffmpeg -v 8 -i a.m4a -f wav -acodec pcm_s16le -ar 16000 -ac 1 - 2>/dev/null |", ("a.m4a", None)),
        ("sox -t wav a.wav -t wav - speed 0.9 |", None),
        ("sox a.wav -r 8000 -t wav - |", None),
        ("sox -r 8000 a.wav -t wav - |", None),
        ("sph2pipe -f wav -t 1:2 a.sph |", None),
        ("ffmpeg -ss 3 -i a.mp4 -f wav - |", None),
        ("flac -c -d -s $DATA/a.flac |", None),
        ("flac -c -d -s a.flac | wav-reverberate - - |", None),
        ("cat a.wav b.wav |", None),
    ],
)
def test_a_command_is_read_only_if_it_does_nothing_but_decode(command, expected):
    assert decoded_by(command) == (expected and (Path(expected[0]), expected[1]))


def test_kaldi_reads_the_file_and_channel_that_a_command_names():
    write({"a.wav": CALL, "wav.scp": "u sox a.wav -t wav - remix 2 |\n", "text": "u dog fox\n"})
    (clip,) = corpus("en").read(Path, download=False)
    assert np.allclose(clip.samples(16_000), speak("dog fox"), atol=1e-3)


def test_common_voices_disfluency_tag_is_no_word():
    header = "client_id\taudio_id\taudio_file\ttranscription\tlanguage\n"
    write({"audios/a.wav": (), "ss-corpus-en.tsv": header + "c\t1\ta.wav\tred <disfluency> cat\tEnglish\n"})
    (clip,) = corpus().read(Path, download=False)
    Checker(set()).check([clip], [clip])
    assert methodologies.load("v3.1", clip.language).count(clip.reference, "red cat")[:2] == (0, 2)


def test_settings_that_are_not_used_do_not_change_how_the_manifest_knows_a_corpus():
    common = {"kind", "language", "path", "root", "channel", "clips", "min_duration_s", "max_duration_s", "where"}
    for kind, own in (("folder", {"exclude"}), ("table", {"exclude", "columns"})):
        settings = build("corpora", {"kind": kind, "path": "c", "language": "en-US"}, "test")
        dumped = settings.model_dump(mode="json", exclude=settings.DESCRIPTIVE)
        assert (dumped.keys(), dumped["language"]) == (common | own, "en")


def calls(*names):
    for name in names:
        write({f"{name}.wav": CALL, f"{name}.agent.txt": "red cat", f"{name}.customer.txt": "dog fox"})


@pytest.mark.parametrize(
    "sheet",
    [
        "Interaction ID,Language\n0041,nl\n0042,de\n",
        "call_id,language\n41.0,nl\n42.0,de\n",
        "id,Recording Name,language\n42,C:\\out\\0041.WAV,nl\n43,C:\\out\\0042.WAV,de\n",
    ],
)
def test_a_sheet_is_matched_by_the_column_that_names_the_recordings_with_or_without_their_audio(sheet):
    calls("may/0041", "june/0042")
    write({"export.csv": sheet})
    settings, manifest = corpus("nl"), Manifest(Workspace(Path.cwd(), Path.cwd()))
    before = planned("nl", manifest)
    assert before["language"].to_list() == ["de", "de", "nl", "nl"]
    manifest.clips = manifest.new_tables.get
    for file in Path("c").rglob("*.wav"):
        file.unlink()
    assert Sources(Path, manifest, download=False).clips("c", settings, 0).equals(before)


@pytest.mark.parametrize("audio", [{"a.wav": CALL}, {"agent/a.wav": (), "customer/a.wav": ("dog",)}])
def test_the_manifest_stands_in_for_audio_whose_sides_have_a_folder_each(audio):
    write(audio | {"agent/a.txt": "red cat", "customer/a.txt": "dog"})
    assert_the_same_clips_without(audio)


def test_a_sheet_of_languages_that_does_not_fit_the_recordings_is_never_passed_over(caplog):
    calls("call_1041", "call_1042")
    write({"export.csv": "call,language\n1041,nl\n1042,de\n"})
    with pytest.raises(BadInput, match="no row names one recording: line 2 has '1041'"):
        planned("en")
    write({"export.csv": "call,language\ncall_1041,nl\n"})
    planned("en")
    assert "has no row for 1 recordings, such as 'call_1042'" in caplog.text


@pytest.mark.parametrize("right", ["2.0", "B"])
def test_numbered_agents_and_customers_are_different_people_and_one_channel_gives_the_other(right):
    calls("a", "b")
    write({"t.csv": f"call,agent_id,client_id,agent_channel\na,17.0,17,{right}\nb,,18,\n"})
    assert planned("en").select("clip_id", "reference", "speaker").rows() == [
        ("a_1", "dog fox", "customer 17"),
        ("a_2", "red cat", "agent 17"),
        ("b_1", "red cat", None),
        ("b_2", "dog fox", "customer 18"),
    ]


def test_peoples_names_are_not_taken_for_the_texts_of_sides():
    calls("a")
    write({"t.csv": "file,agent,customer\na.wav,Jan van der Berg,Maria de la Cruz\n"})
    assert planned("en")["reference"].to_list() == ["red cat", "dog fox"]
    write({"t.csv": "file,side,text,agent,customer\na.wav,agent,red,Jan,Eva\na.wav,customer,dog,Jan,Eva\n"})
    assert planned("en", sides="agent,customer").select("reference", "speaker").rows() == [
        ("red", "jan"),
        ("dog", "eva"),
    ]


def test_a_sheet_of_sides_called_metadata_takes_their_order():
    write({"a.wav": CALL, "metadata.csv": "file_name,agent_text,customer_text\na.wav,dog,red\n"})
    assert by_id(planned("en", sides="customer,agent"), "reference") == {"a_1": "red", "a_2": "dog"}


def test_a_folder_gives_the_language_of_a_row_whose_text_is_in_a_file():
    write(pairs("de/may/a", "en/may/b") | {"t.csv": "audio,text\nde/may/a.wav,de/may/a.txt\nen/may/b.wav,en/may/b.txt"})
    assert planned("en")["language"].to_list() == ["de", "en"]


def test_channels_that_differ_only_by_noise_are_no_sides():
    calls("a")
    both = speak("red cat")[:, None] + np.random.default_rng(0).normal(0, 0.003, (len(speak("red cat")), 2))
    soundfile.write("c/a.wav", both, 16_000)
    with pytest.raises(BadInput, match="same sound on both channels"):
        planned("en")


def test_voices_make_meetings_only_where_those_can_be_measured_and_no_sheet_would_be_lost(monkeypatch, caplog):
    write(
        {"a.wav": (), "a.vtt": "WEBVTT\n\n00:00.000 --> 00:00.200\n<v Ann>red\n\n00:00.200 --> 00:00.400\n<v Bob>cat\n"}
    )
    assert corpus("en").kind == "meetings"
    with monkeypatch.context() as without:
        without.setattr("earmark.meetings.base.find_spec", lambda _: None)
        assert by_id(planned("en"), "reference") == {"a": "red cat"}
    assert "earmark[meetings]" in caplog.text
    write({"t.csv": "call,language\na,nl\n"})
    assert by_id(planned(), "language") == {"a": "nl"}
