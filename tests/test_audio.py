import av
import numpy as np
import pytest
import soundfile

from earmark import audio
from earmark.errors import BadInput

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
    monkeypatch.setattr(audio, "MAX_HOURS", 0.001)
    with pytest.raises(BadInput, match="longer than the limit"):
        audio.info(path)
    monkeypatch.setattr(audio, "MAX_BYTES", 100)
    with pytest.raises(BadInput, match="larger than the limit"):
        audio.info(path)


def test_a_playlist_named_like_audio_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "other.wav", "pcm_s16le", 8_000)
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(BadInput, match="cannot be decoded"):
        audio.decode(tmp_path / "a.m4a")
