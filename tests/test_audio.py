import io
import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from scripted import as_of_the_first_release

from earmark import audio
from earmark.errors import BadInput
from earmark.io.parquet import read_table

FORMATS = [
    ("a.wav", "pcm_s16le", 44_100),
    ("a.wav", "pcm_mulaw", 8_000),
    ("a.wav", "pcm_alaw", 8_000),
    ("a.flac", "flac", 22_050),
    ("a.mp3", "libmp3lame", 32_000),
    ("a.ogg", "VORBIS", 16_000),
    ("a.opus", "libopus", 48_000),
    ("a.m4a", "aac", 44_100),
    ("a.webm", "libopus", 48_000),
]


def record(path, codec, rate_hz, **options):
    """Four seconds: 500 Hz on the left; on the right, silence and then 1000 Hz."""
    time_s = np.arange(4 * rate_hz) / rate_hz
    tones = 0.3 * np.stack([np.sin(2 * np.pi * 500 * time_s), np.sin(2 * np.pi * 1000 * time_s) * (time_s >= 2)])
    tones += np.random.default_rng(0).normal(0, 0.003, tones.shape)
    if codec == "VORBIS":
        soundfile.write(path, tones.T, rate_hz, codec)
        return path
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, rate=rate_hz, layout="stereo")
        frame = av.AudioFrame.from_ndarray(tones.astype(np.float32), format="fltp", layout="stereo")
        frame.rate, frame.pts = rate_hz, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def pitch_hz(samples, rate_hz):
    return np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)


@pytest.mark.parametrize(("name", "codec", "rate_hz"), FORMATS)
def test_each_format_gives_the_chosen_channel_and_span_at_the_chosen_rate(tmp_path, name, codec, rate_hz):
    path = record(tmp_path / name, codec, rate_hz)
    assert audio.info(path) == (pytest.approx(4, abs=0.1), 2)
    left = audio.decode(path, 24_000, channel=1)
    assert (len(left), pitch_hz(left, 24_000)) == (pytest.approx(96_000, abs=1000), pytest.approx(500, abs=1))
    assert audio.rms(audio.decode(path, channel=2, end_s=1.9)) < 0.02
    late = audio.decode(path, channel=2, start_s=2.1, end_s=3.1)
    assert (len(late), pitch_hz(late, 16_000), audio.rms(late)) == (16_000, 1000, pytest.approx(0.212, abs=0.02))
    assert audio.rms(audio.decode(path, end_s=1.9)) == pytest.approx(0.106, abs=0.01)


@pytest.mark.parametrize(("name", "codec", "rate_hz"), FORMATS)
def test_a_truncated_file_is_refused(tmp_path, name, codec, rate_hz):
    path = record(tmp_path / name, codec, rate_hz, **({"movflags": "faststart"} if codec == "aac" else {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(BadInput, match="truncated"):
        audio.decode(path)


def test_files_that_state_no_length_are_read_whole(tmp_path):
    mp3 = record(tmp_path / "a.mp3", "libmp3lame", 32_000, write_xing="0")
    wav = record(tmp_path / "a.wav", "pcm_s16le", 8_000)
    content = wav.read_bytes()
    at = content.index(b"data") + 4
    wav.write_bytes(content[:at] + b"\xff" * 4 + content[at + 4 :])
    assert [len(audio.decode(path)) / 16_000 for path in (mp3, wav)] == pytest.approx([4, 4], abs=0.1)


@pytest.mark.parametrize(
    ("part", "reason"),
    [({"channel": 3}, "no channel 3"), ({"end_s": 5}, "ends at 4.00 s"), ({"start_s": 2, "end_s": 1}, "no later")],
)
def test_a_part_that_the_file_lacks_is_refused(tmp_path, part, reason):
    with pytest.raises(BadInput, match=reason):
        audio.decode(record(tmp_path / "a.wav", "pcm_s16le", 8_000), **part)


def test_limits_are_refused_from_the_header(tmp_path, monkeypatch):
    path = record(tmp_path / "a.flac", "flac", 8_000)
    monkeypatch.setattr(audio, "MAX_CHANNELS", 1)
    with pytest.raises(BadInput, match="claims 2 channels"):
        audio.info(path)
    monkeypatch.setattr(audio, "MAX_HOURS", 0.001)
    with pytest.raises(BadInput, match="longer than the limit"):
        audio.info(path)
    monkeypatch.setattr(audio, "MAX_BYTES", 100)
    with pytest.raises(BadInput, match="larger than the limit"):
        audio.info(path)


def tone(pitch_hz, length_s=2, rate_hz=16_000):
    return (0.3 * np.sin(2 * np.pi * pitch_hz * np.arange(round(length_s * rate_hz)) / rate_hz)).astype(np.float32)


def heard(path, **part):
    """The pitch of each whole second, to 10 Hz, or 0 if it is silent."""
    samples = audio.decode(path, **part)
    seconds = (samples[at : at + 16_000] for at in range(0, len(samples) - 8_000, 16_000))
    return [round(pitch_hz(each, 16_000), -1) if audio.rms(each) > 0.1 else 0 for each in seconds]


def film(path, codec, *tracks, rate_hz=16_000, picture=None, picture_s=4, layout="mono", **options):
    """Each track maps a second to the samples that start then."""
    with av.open(str(path), "w", options=options) as file:
        streams = [file.add_stream(codec, rate=rate_hz, layout=layout) for _ in tracks]
        packets = []
        for stream in streams:
            stream.bit_rate = 64_000 if rate_hz > 8_000 else 12_200
        if picture:
            video = file.add_stream(picture, rate=25, width=32, height=32)
            frame = av.VideoFrame.from_ndarray(np.zeros((48, 32), np.uint8), format="yuv420p")
            for frame.pts in range(25 * picture_s):
                packets += video.encode(frame)
            packets += video.encode(None)
        for stream, track in zip(streams, tracks, strict=True):
            stream.codec_context.open()
            for start_s, samples in track.items():
                size, samples = stream.codec_context.frame_size or 1000, np.atleast_2d(samples)
                for at in range(0, samples.shape[1] - size + 1, size):
                    packed = samples[:, at : at + size].T.reshape(1, -1).copy()
                    frame = av.AudioFrame.from_ndarray(packed, format="flt", layout=layout)
                    frame.rate, frame.time_base, frame.pts = rate_hz, Fraction(1, rate_hz), start_s * rate_hz + at
                    packets += stream.encode(frame)
            packets += stream.encode(None)
        file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def saved(samples, kind="WAV", subtype=None, rate_hz=16_000):
    soundfile.write(file := io.BytesIO(), samples, rate_hz, subtype, format=kind)
    return file.getvalue()


def written(path, content):
    path.write_bytes(content)
    return path


def id3(body=b"TIT2\0\0\0\3\0\0\0hi"):
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body


def stating(wav, size):
    return wav[:4] + struct.pack("<I", 36 + size) + wav[8:40] + struct.pack("<I", size) + wav[44:]


TUNE = np.concatenate([tone(400, 1), tone(700, 1)])
NOISE = np.random.default_rng(0).normal(0, 0.02, (2, 32_000))
TAGS = {
    "none": b"",
    "list": b"LIST" + struct.pack("<I", 9_000) + b"INFO" + b"x" * 8_996,
    "odd cue, id3": b"cue \5\0\0\0abcde\0id3 " + struct.pack("<I", 9_010) + id3(b"y" * 9_000),
    "bare id3": id3(b"y" * 9_000) + b"TAG" + b"z" * 125,
}
VIDEOS = [
    ("a.mp4", "aac", "mpeg4", 16_000),
    ("a.mov", "pcm_s16le", "mpeg4", 16_000),
    ("a.3gp", "aac", "mpeg4", 16_000),
    ("a.mkv", "aac", "mpeg4", 16_000),
    ("a.webm", "libopus", "libvpx", 16_000),
    ("a.wmv", "wmav2", "wmv2", 16_000),
    ("a.avi", "libmp3lame", "mpeg4", 32_000),
    ("a.avi", "pcm_s16le", "mpeg4", 16_000),
    ("a.flv", "aac", "flv", 16_000),
    ("a.ts", "aac", "mpeg2video", 16_000),
    ("a.m2ts", "ac3", "mpeg2video", 32_000),
    ("a.ogv", "libopus", "libvpx", 16_000),
    ("a.mpg", "mp2", "mpeg1video", 32_000),
]


@pytest.mark.parametrize(
    "right",
    [-TUNE, -0.7 * TUNE, -np.roll(TUNE, 1), NOISE[1] - TUNE, 0.3 - TUNE, TUNE * np.repeat([1, -1], 16_000)],
    ids=["exactly", "quieter", "later", "noisy", "offset", "partly"],
)
def test_of_two_channels_in_opposite_phase_one_is_heard(tmp_path, right):
    path = written(tmp_path / "a.wav", saved(np.stack([TUNE, right], axis=1)))
    samples, repaired = audio.decoded(path)
    assert repaired
    assert np.array_equal(samples, audio.decode(path, channel=1))


@pytest.mark.parametrize("right", [TUNE, 0 * TUNE, tone(900), tone(900) - 0.3 * TUNE])
def test_other_stereo_is_averaged(tmp_path, right):
    both = np.stack([TUNE, right], axis=1)
    samples, repaired = audio.decoded(written(tmp_path / "a.wav", saved(both, subtype="FLOAT")))
    assert not repaired
    assert np.array_equal(samples, both.mean(axis=1))


@pytest.mark.parametrize(("layout", "count"), [("5.1", 6), ("7.1", 8)])
def test_speech_in_the_centre_alone_keeps_its_level(tmp_path, layout, count):
    path = film(tmp_path / "a.mp4", "aac", {0: np.outer(np.arange(count) == 2, TUNE)}, layout=layout)
    assert heard(path) == [400, 700]


@pytest.mark.parametrize(("tracks", "repaired"), [([0, 1], True), ([1, 0], False), ([1, 1], False)])
def test_a_silent_or_repeated_track_is_passed_over(tmp_path, tracks, repaired):
    path = film(tmp_path / "a.mp4", "aac", *({0: gain * TUNE} for gain in tracks))
    assert (heard(path), audio.decoded(path).repaired) == ([400, 700], repaired)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ogg"])
def test_tracks_that_differ_are_channels_to_choose_from(tmp_path, name):
    path = film(tmp_path / name, "libopus", {0: TUNE}, {0: tone(900, 1)})
    with pytest.raises(BadInput, match="track 1 is channel 1; track 2 is channel 2"):
        audio.decode(path)
    assert audio.info(path) == (pytest.approx(2, abs=0.1), 2)
    assert [heard(path, channel=each) for each in (1, 2)] == [[400, 700], [900, 0]]
    assert len(audio.decode(path, channel=1)) == len(audio.decode(path, channel=2))


@pytest.mark.parametrize("tags", TAGS.values(), ids=TAGS)
@pytest.mark.parametrize("prefix", [b"", id3()], ids=["plain", "id3"])
@pytest.mark.parametrize("size", [0, 20_000, 64_000])
def test_a_wav_is_read_to_the_end_of_its_audio_whatever_its_header_says(tmp_path, size, prefix, tags):
    path = written(tmp_path / "a.wav", prefix + stating(saved(TUNE), size) + tags)
    samples, repaired = audio.decoded(path)
    assert np.array_equal(samples, audio.decode(written(tmp_path / "b.wav", saved(TUNE))))
    assert (audio.info(path), repaired) == ((2, 1), size < 64_000 or bool(prefix))


@pytest.mark.parametrize("tail", [bytes(9_000), b"\x93" * 300, TAGS["list"][:8_000]], ids=["zeros", "stray", "cut tag"])
def test_padding_after_a_wav_is_no_audio(tmp_path, tail):
    assert len(audio.decode(written(tmp_path / "a.wav", saved(TUNE) + tail))) == 32_000


@pytest.mark.parametrize(
    ("kind", "subtype"),
    [
        ("RF64", None),
        ("CAF", None),
        ("W64", None),
        ("NIST", None),
        ("WAV", "GSM610"),
        ("WAV", "IMA_ADPCM"),
        ("WAV", "MS_ADPCM"),
    ],
)
def test_other_kinds_of_wav_are_read_unless_cut(tmp_path, kind, subtype):
    path = written(tmp_path / "a.wav", content := saved(TUNE, kind, subtype))
    assert (heard(path), heard(path, start_s=1)) == ([400, 700], [700])
    with pytest.raises(BadInput, match="truncated"):
        audio.decode(written(path, content[: len(content) * 3 // 4]))


@pytest.mark.parametrize(("name", "codec", "picture", "rate_hz"), VIDEOS)
def test_a_video_whose_picture_outlasts_its_sound_is_read_unless_cut(tmp_path, name, codec, picture, rate_hz):
    options = {"movflags": "faststart"} if name in {"a.mp4", "a.mov", "a.3gp"} else {}
    tune = {0: audio.resample(TUNE, 16_000, rate_hz)}
    path = film(tmp_path / name, codec, tune, rate_hz=rate_hz, picture=picture, **options)
    assert (heard(path), heard(path, start_s=1, end_s=1.8)) == ([400, 700], [700])
    assert (audio.info(path), audio.decoded(path).repaired) == ((pytest.approx(2, abs=0.1), 1), False)
    assert audio.recordings_among([path]) == [path]
    for part in {"end_s": 3}, {"start_s": 3}:
        with pytest.raises(BadInput, match="before the clip does"):
            audio.decode(path, **part)
    with pytest.raises(BadInput, match="truncated"):
        audio.decode(written(path, path.read_bytes()[: path.stat().st_size // 2 + 101]))


@pytest.mark.parametrize(
    ("name", "codec", "picture", "rate_hz"), [each for each in VIDEOS if each[0] not in {"a.avi", "a.ogv"}]
)
def test_a_track_that_starts_late_or_pauses_keeps_its_times(tmp_path, name, codec, picture, rate_hz):
    codec = "aac" if name == "a.mov" else codec  # this container gives plain samples no times
    track = {1: tone(400, 1, rate_hz), 4: tone(700, 2, rate_hz)}
    path = film(tmp_path / name, codec, track, rate_hz=rate_hz, picture=picture, picture_s=6)
    assert (heard(path), heard(path, start_s=4, end_s=5)) == ([0, 400, 0, 0, 700, 700], [700])
    assert (audio.info(path).duration_s, audio.decoded(path).repaired) == (pytest.approx(6, abs=0.15), True)


@pytest.mark.parametrize("name", ["a.mka", "a.flv", "a.ts", "a.asf", "a.avi"])
def test_damage_in_the_middle_is_not_taken_for_a_pause(tmp_path, name):
    content = film(tmp_path / name, "aac", {0: tone(400, 8)}).read_bytes()
    third = len(content) // 3
    with pytest.raises(BadInput, match="damaged"):
        audio.decode(written(tmp_path / name, content[:third] + bytes(third) + content[2 * third :]))


def test_a_broadcast_whose_clock_jumps_far_is_refused(tmp_path):
    with pytest.raises(BadInput, match="clock jumps"):
        audio.decode(film(tmp_path / "a.ts", "aac", {0: tone(400), 900: tone(700)}))


@pytest.mark.parametrize(("rate_hz", "layout"), [(16_000, "mono"), (48_000, "stereo")])
@pytest.mark.parametrize(
    ("name", "codec", "between", "options"),
    [
        ("a.mp3", "libmp3lame", b"", {}),
        ("a.mp3", "libmp3lame", b"", {"id3v2_version": "0"}),
        ("a.mp3", "libmp3lame", b"", {"write_xing": "0"}),
        ("a.mp3", "libmp3lame", b"TAG" + bytes(125) + id3(np.random.default_rng(0).bytes(50_000)), {}),
        ("a.aac", "aac", b"", {}),
        ("a.opus", "libopus", b"", {"fflags": "bitexact"}),
        ("a.ogg", "VORBIS", b"", {}),
        ("a.wav", "pcm_s16le", b"", {}),
        ("a.flac", "flac", b"", {}),
    ],
    ids=["mp3", "untagged mp3", "mp3 with no length", "mp3 with a picture", "aac", "opus", "vorbis", "wav", "flac"],
)
def test_joined_recordings_are_read_one_after_another(tmp_path, name, codec, between, options, rate_hz, layout):
    def part(pitch, rate_hz, layout):
        samples = np.tile(tone(pitch, 2, rate_hz), (1 + (layout == "stereo"), 1))
        if codec == "VORBIS":
            return saved(samples.T, "OGG", codec, rate_hz)
        return film(tmp_path / name, codec, {0: samples}, rate_hz=rate_hz, layout=layout, **options).read_bytes()

    start, end = part(400, 16_000, "mono") + between, part(700, rate_hz, layout)
    path = written(tmp_path / name, start + end)
    assert (heard(path), heard(path, start_s=1, end_s=3)) == ([400, 400, 700, 700], [400, 700])
    assert (heard(path, start_s=3), audio.info(path).duration_s) == ([700], pytest.approx(4, abs=0.2))
    if codec != "aac" and "write_xing" not in options:
        with pytest.raises(BadInput, match="truncated"):
            audio.decode(written(path, start + end[: len(end) * 3 // 4]))


def test_joined_mp4_files_are_refused_and_not_read_to_the_first_end(tmp_path):
    path = film(tmp_path / "a.m4a", "aac", {0: TUNE})
    with pytest.raises(BadInput, match="several MP4 files"):
        audio.decode(written(path, path.read_bytes() * 2))


def test_the_spans_of_a_long_file_do_not_each_decode_it_from_the_start(tmp_path, monkeypatch):
    path = film(tmp_path / "a.mkv", "aac", {0: NOISE.astype(np.float32), 40: np.stack([TUNE, TUNE])}, layout="stereo")
    whole, opened, real = audio.decode(path), [], av.open
    monkeypatch.setattr(av, "open", lambda *given, **options: opened.append(1) or real(*given, **options))
    for at in range(640_000, 664_000, 4_000):
        samples, repaired = audio.decoded(path, start_s=at / 16_000, end_s=at / 16_000 + 0.25)
        assert (samples.tolist(), repaired) == (whole[at : at + 4_000].tolist(), True)
    assert len(opened) == 2


def test_source_code_and_a_video_beside_its_sound_are_no_recordings(tmp_path):
    names = ["app.ts", "lib.mts", "talk.mkv", "talk.wav", "film.MOV", "list.m3u8"]
    files = [written(tmp_path / name, b"Greeter.hello();\n") for name in names]
    assert [file.name for file in audio.recordings_among(files)] == ["talk.wav", "film.MOV"]


@pytest.fixture
def address():
    """The address of a server on this machine. The test fails if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield "{}:{}".format(*server.getsockname())
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["a.wav", "a.ts", "a.m3u8", "a.mpd", "a.sdp"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.aac\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhttp://{address}/other.aac\n#EXT-X-ENDLIST\n",
        '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><BaseURL>http://{address}/</BaseURL></MPD>',
        "v=0\no=- 0 0 IN IP4 127.0.0.1\ns=-\nc=IN IP4 127.0.0.1\nm=audio 0 RTP/AVP 0\na=control:rtsp://{address}/\n",
    ],
    ids=["concat", "local hls", "hls", "dash", "sdp"],
)
def test_a_playlist_is_not_followed_whatever_it_is_called(tmp_path, monkeypatch, address, playlist, name):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "other.aac", "aac", {0: TUNE})
    with pytest.raises(BadInput, match="a playlist"):
        audio.decode(written(tmp_path / name, playlist.format(address=address).encode()))


def test_a_movie_that_refers_to_another_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = bytearray(film(tmp_path / "other.mov", "pcm_s16le", {0: TUNE}).read_bytes())
    # QuickTime's alias record, for a file in the same folder.
    alias = bytes(10 + 28 + 12) + b"\x09other.mov".ljust(64, b"\0") + bytes(16) + b"\0\1\0\1" + bytes(16)
    alias += b"\0\2\0\x0a/other.mov\xff\xff\0\0"
    at = content.index(b"url ", content.index(b"dref"))
    content[at - 4 : at + 8] = struct.pack(">I", 12 + len(alias)) + b"alis" + bytes(4) + alias
    for name in b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref":
        size_at = content.rindex(name, 0, at) - 4
        struct.pack_into(">I", content, size_at, struct.unpack_from(">I", content, size_at)[0] + len(alias))
    path = written(tmp_path / "a.mov", content)
    with av.open(str(path), container_options={"enable_drefs": "1"}) as followed:
        assert next(followed.decode(audio=0)).samples
    with pytest.raises(BadInput):
        audio.decode(path)


def test_only_audio_that_was_kept_as_silence_is_rendered_and_asked_for_again(bench, monkeypatch):
    speech, _ = soundfile.read(path := bench.root / "calls/0.wav")
    soundfile.write(path, np.stack([speech, -0.999 * speech], axis=1), 16_000)
    bench.edit("conf/study/calls.yaml", "[clean, second-voice-0db]", "[clean]")

    def recipes():
        return dict(read_table(bench.root / "data/plan/recipes.parquet").select("clip_id", "recipe").rows())

    with monkeypatch.context() as earlier:
        earlier.setattr("earmark.decoding.downmix.CANCELLED", 0)
        bench.stages("plan", "prepare", "transcribe")
    as_of_the_first_release(bench)
    before, _ = recipes(), bench.calls()
    bench.stages()
    after = recipes()
    assert ([each for each in after if after[each] != before[each]], bench.calls(), bench.run()["wer"]) == (["0"], 1, 0)
    bench.remove(*(f"calls/{index}.wav" for index in range(6)))
    bench.stages("plan")
    assert recipes() == after


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_that_a_recorder_appended_to_a_wav_is_no_sound(tmp_path, encoding):
    soundfile.write(path := tmp_path / "call.wav", np.full(8_000, 0.25), 8_000, "ULAW")
    path.write_bytes(path.read_bytes() + ("<call>" + "<agent>Anna</agent>" * 100 + "</call>").encode(encoding))
    assert len(audio.decode(path, 8_000)) == 8_000
