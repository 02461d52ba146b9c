"""Each condition's effect, measured on its output alone."""

from functools import cache
from itertools import groupby

import numpy as np
import pytest
import soundfile
from conftest import REPOSITORY
from scipy import signal

from earmark import audio
from earmark.conditions.base import Scene
from earmark.config.study import PRESETS, load_study
from earmark.errors import Absent, BadInput
from earmark.settings import build

SECOND = 16_000
RATES = [8_000, 11_025, 16_000, 48_000]
NAMES = """babble-5db music-5db room-measured room-simulated echo television-5db overlap-half g711 g722 gsm opus-6kbps
    mp3-16kbps burst-loss burst-loss-concealed quiet clipped cut-start cut-end fast slow padded silence-only noise-only
    rnnoise""".split()


@pytest.fixture(scope="module")
def presets():
    sources = [f"noise.{name}=recordings" for name in ("street", "restaurant", "babble", "music", "rooms")]
    return load_study(REPOSITORY / "conf", "catalogue", [*sources, "+conditions=rnnoise"]).conditions


def condition(kind, **settings):
    return build("conditions", {"kind": kind, **settings}, "mine")


def render(condition, speech, rate_hz=SECOND, *, voice=None, recording=None, seed=0):
    """The samples as they would be stored."""
    scene = Scene(speech, np.random.default_rng(seed), voice, {"a.wav": lambda: recording}, rate_hz)
    return audio.to_pcm(condition.render(scene).samples) / 32_768


@cache
def spoken(rate_hz=SECOND, number=1):
    samples = audio.decode(PRESETS / f"demo/{number:02}.flac", rate_hz)[: 2 * rate_hz] / 4
    samples.flags.writeable = False
    return samples


def tone(hz, rate_hz=SECOND, amplitude=0.1, seconds=2):
    return amplitude * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz)


def hiss(length, seed=1):
    return 0.05 * np.random.default_rng(seed).standard_normal(length)


def click(length, at):
    return 0.5 * signal.unit_impulse(length, at)


def db(samples, over=1.0):
    return 10 * np.log10(np.mean(np.square(samples)) / np.mean(np.square(over)) + 1e-20)


def amplitude_at(samples, hz, rate_hz=SECOND):
    return 2 * abs(np.fft.rfft(samples)[round(hz * len(samples) / rate_hz)]) / len(samples)


def lag(heard, speech):
    return signal.correlate(heard, speech).argmax() - len(speech) + 1


def rt60_s(response, rate_hz):
    """Schroeder's backward integral, from -5 to -25 dB."""
    left = np.cumsum(response[::-1] ** 2)[::-1]
    return 3 * np.count_nonzero((left < left[0] * 10**-0.5) & (left > left[0] * 10**-2.5)) / rate_hz


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_samples_depend_on_the_seed_and_not_on_what_was_rendered_before(presets, name):
    def clip(number, seed):
        speech = spoken(number=number)
        return render(presets[name], speech, voice=spoken(number=3), recording=hiss(3 * SECOND), seed=seed)

    first, other = clip(1, seed=1), clip(2, seed=2)
    assert np.array_equal(clip(2, seed=2), other)
    assert np.array_equal(clip(1, seed=1), first)
    drawn = name.startswith(("babble", "music", "room-simulated", "television", "burst", "noise"))
    assert np.array_equal(clip(1, seed=3), first) != drawn


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rate_hz", RATES)
def test_the_shortest_clips_render_and_silence_stays_silent(presets, name, rate_hz):
    others = {"voice": hiss(rate_hz, seed=2), "recording": hiss(rate_hz, seed=3)}
    for length in (1, 7, 500):
        heard = render(presets[name], hiss(length).astype(np.float32), rate_hz, **others)
        assert len(heard) == length or (len(heard) and name in {"fast", "slow", "padded"})
    silence = np.zeros(rate_hz // 4, dtype=np.float32)
    assert render(presets[name], silence, rate_hz, **others).any() == (name == "noise-only")


def test_no_identity_holds_a_path_or_the_baseline(presets):
    for name in NAMES:
        moved = presets[name].model_copy(update={"baseline": "other", "source": "elsewhere"})
        assert moved.identity() == presets[name].identity()


@pytest.mark.parametrize(
    ("name", "setting"),
    [("babble-5db", "babble"), ("music-5db", "music"), ("television-5db", "music"), ("room-measured", "rooms")],
)
def test_a_preset_without_recordings_says_what_to_set(name, setting):
    with pytest.raises(BadInput, match=rf"conditions\.{name}: source: No .* are named\. Set .*noise\.{setting}"):
        load_study(REPOSITORY / "conf", "demo", [f"conditions={name}"])


@pytest.mark.parametrize(
    ("kind", "settings", "remedy"),
    [
        ("codec", {"codec": "opus"}, "set bitrate_kbps from 6 to 256"),
        ("codec", {"codec": "mp3", "bitrate_kbps": 17}, "one of 8, 16, 24"),
        ("codec", {"codec": "gsm", "bitrate_kbps": 13}, "Remove bitrate_kbps"),
        ("burst-loss", {"loss_rate": 0.6, "burst_packets": 1}, "at most 0.5. Lower loss_rate"),
        ("cut", {}, "Set start_ms, end_ms or both"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(kind, settings, remedy):
    with pytest.raises(BadInput, match=remedy):
        condition(kind, **settings)


@pytest.mark.parametrize("name", ["babble-5db", "music-5db", "television-5db"])
@pytest.mark.parametrize("rate_hz", RATES)
def test_what_is_added_lies_5_db_below_the_speech(presets, name, rate_hz):
    speech = spoken(rate_hz)
    heard = render(presets[name], speech, rate_hz, voice=spoken(rate_hz, 2), recording=hiss(rate_hz))
    assert db(speech, heard - speech) == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("rate_hz", RATES)
def test_an_overlap_leaves_the_first_half_alone_and_is_as_loud_as_the_speech_in_the_second(presets, rate_hz):
    speech = tone(440, rate_hz)
    heard = render(presets["overlap-half"], speech, rate_hz, voice=tone(1300, rate_hz, 0.01, seconds=3))
    before, during = (heard - speech).reshape(2, -1)
    assert abs(before).max() < 1 / 32_768
    assert db(speech, during) == pytest.approx(0, abs=0.1)


def television(voice, music, **settings):
    speech = tone(100, seconds=len(voice) / SECOND)
    tv = condition("television", source="music", snr_db=30, **settings)
    return render(tv, speech, voice=voice, recording=music) - speech


def test_a_television_plays_music_6_db_below_its_voice():
    heard = television(tone(440), tone(1300, amplitude=0.7), drr_db=40)
    assert db(amplitude_at(heard, 1300), amplitude_at(heard, 440)) == pytest.approx(-6, abs=0.3)


def test_a_television_compresses_a_step_of_12_db_to_3():
    voice = np.concatenate([tone(440, amplitude=0.1, seconds=3), tone(440, amplitude=0.4, seconds=0.5)])
    heard = television(voice, hiss(SECOND), music_db=-60, drr_db=40)
    assert db(heard[-4_000:], heard[SECOND : 2 * SECOND]) == pytest.approx(3, abs=0.5)


def test_a_television_rings_on_in_its_room():
    heard = television(click(SECOND, 0), tone(1300), music_db=-60, compression_ratio=1)
    assert rt60_s(heard[1 : SECOND // 2], SECOND) == pytest.approx(0.4, rel=0.1)


@pytest.mark.parametrize("rate_hz", RATES)
@pytest.mark.parametrize(("decay_s", "drr_db"), [(0.3, 6), (0.6, 0), (1.2, -6)])
def test_a_simulated_room_has_its_decay_and_its_share_of_direct_sound(rate_hz, decay_s, drr_db):
    speech = click(2 * rate_hz, 100)
    heard = render(condition("simulated-room", rt60_s=decay_s, drr_db=drr_db), speech, rate_hz)
    assert abs(heard).argmax() == 100
    assert rt60_s(heard[101:], rate_hz) == pytest.approx(decay_s, rel=0.1)
    assert 10 * np.log10(heard[100] ** 2 / np.sum(heard[101:] ** 2)) == pytest.approx(drr_db, abs=0.1)
    assert db(heard, speech) == pytest.approx(0, abs=0.1)


def test_a_measured_room_keeps_its_decay_and_loses_its_travel_time_even_if_a_reflection_is_louder(presets, tmp_path):
    tail = hiss(SECOND) * 10 ** (-3 * np.arange(SECOND) / SECOND / 0.5)
    response = np.concatenate([np.zeros(480), [0.4], tail])
    response[500] = 0.6
    (tmp_path / "recordings").mkdir()
    soundfile.write(tmp_path / "recordings/hall.wav", response, SECOND)
    [file] = presets["room-measured"].recordings(tmp_path.joinpath, download=False).values()
    speech = click(2 * SECOND, 1_000)
    heard = render(presets["room-measured"], speech, recording=audio.decode(file))
    assert sorted(abs(heard).argsort()[-2:]) == [1_000, 1_020]
    assert rt60_s(heard[1_021:], SECOND) == pytest.approx(0.5, rel=0.1)
    assert db(heard, speech) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("rate_hz", RATES)
def test_an_echo_comes_once_250_ms_later_and_6_db_down(presets, rate_hz):
    heard = render(presets["echo"], click(rate_hz, 10), rate_hz)
    direct, echo = np.flatnonzero(heard)
    assert (direct, echo - direct) == (10, rate_hz // 4)
    assert db(heard[echo], heard[direct]) == pytest.approx(-6, abs=0.01)


CODECS = [
    # Codec, bit rate, the range of its signal-to-noise ratio on speech, a tone it passes, and one it stops.
    ("g711-mulaw", None, (30, 40), 3_400, 4_500),
    ("g711-alaw", None, (30, 40), 3_400, 4_500),
    ("g722", None, (25, 45), 6_500, 9_000),
    ("gsm", None, (8, 20), 1_000, 4_500),
    ("opus", 6, (1, 10), 1_000, 5_000),
    ("mp3", 16, (12, 25), 3_400, 9_000),
]


@pytest.mark.parametrize(("codec", "bitrate_kbps", "snr_db"), [row[:3] for row in CODECS])
@pytest.mark.parametrize("rate_hz", [8_000, 16_000, 44_100])
def test_a_codec_adds_its_noise_and_no_delay(codec, bitrate_kbps, snr_db, rate_hz):
    speech = audio.resample(spoken(8_000), 8_000, rate_hz)[:-1]
    heard = render(condition("codec", codec=codec, bitrate_kbps=bitrate_kbps), speech, rate_hz)
    assert len(heard) == len(speech)
    # Opus's speech mode does not keep the phase.
    assert abs(lag(heard, speech)) <= (0.0002 * rate_hz if codec == "opus" else 0)
    assert snr_db[0] < db(speech, heard - speech) < snr_db[1]


@pytest.mark.parametrize(("codec", "bitrate_kbps", "passed_hz", "stopped_hz"), [(*row[:2], *row[3:]) for row in CODECS])
def test_a_codec_has_its_pass_band(codec, bitrate_kbps, passed_hz, stopped_hz):
    line = condition("codec", codec=codec, bitrate_kbps=bitrate_kbps)
    passed, stopped = (tone(hz, 48_000, seconds=0.5) for hz in (passed_hz, stopped_hz))
    assert db(render(line, passed, 48_000), passed) == pytest.approx(0, abs=2)
    assert db(render(line, stopped, 48_000), stopped) < -30


def test_the_two_laws_of_g711_have_their_own_smallest_steps():
    ramp = np.linspace(0, 40 / 32_768, 800)
    steps = [np.unique(render(condition("codec", codec=law), ramp, 8_000)) for law in ("g711-mulaw", "g711-alaw")]
    assert [(each * 32_768).tolist() for each in steps] == [[0, 8, 16, 24, 32, 40], [8, 24, 40]]


@pytest.mark.parametrize(
    ("codec", "bitrates_kbps", "rate_hz"),
    [("opus", [6, 12, 64], 16_000), ("mp3", [8, 16, 32], 48_000), ("mp3", [16, 64, 320], 8_000)],
)
def test_more_bits_leave_less_noise_even_where_mp3_forbids_them_at_the_clips_rate(codec, bitrates_kbps, rate_hz):
    speech = spoken(rate_hz)
    heard = [render(condition("codec", codec=codec, bitrate_kbps=each), speech, rate_hz) for each in bitrates_kbps]
    assert (np.diff([db(speech, each - speech) for each in heard]) > 0).all()


@pytest.mark.parametrize(("loss_rate", "burst_packets"), [(0.2, 4), (0.05, 2), (0.5, 1)])
def test_bursts_have_their_loss_rate_and_mean_length(loss_rate, burst_packets):
    line = condition("burst-loss", loss_rate=loss_rate, burst_packets=burst_packets, packet_ms=1)
    packets = render(line, np.full(800_000, 0.25), 8_000).reshape(-1, 8)
    assert set(packets.mean(axis=1)) == {0, 0.25}
    bursts = [len(list(run)) for lost, run in groupby(packets[:, 0] == 0) if lost]
    assert sum(bursts) / len(packets) == pytest.approx(loss_rate, rel=0.05)
    assert np.mean(bursts) == pytest.approx(burst_packets, rel=0.05)


@pytest.mark.parametrize("rate_hz", [8_000, 48_000])
def test_concealment_continues_the_pitch_into_the_same_gaps_and_fades_out_by_60_ms(presets, rate_hz):
    speech = tone(125, rate_hz, seconds=20) + 0.2
    plain, concealed = (render(presets[name], speech, rate_hz) for name in ("burst-loss", "burst-loss-concealed"))
    assert np.array_equal(concealed[plain != 0], plain[plain != 0])
    ms = rate_hz // 1000
    gaps = np.flatnonzero(np.diff(plain == 0, prepend=False, append=False)).reshape(-1, 2)
    assert not (gaps % (20 * ms)).any()
    long = [(start, end) for start, end in gaps if end - start > 60 * ms and plain[start - 40 * ms : start].all()]
    assert long
    for start, end in long:
        assert concealed[start : start + 10 * ms] == pytest.approx(speech[start : start + 10 * ms], abs=1e-4)
        assert concealed[start + 35 * ms] == pytest.approx(speech[start + 35 * ms] / 2, abs=1e-4)
        assert not concealed[start + 60 * ms : end].any()


def test_quiet_is_40_db_down_and_gain_clips_at_full_scale(presets):
    assert db(render(presets["quiet"], tone(440)), tone(440)) == pytest.approx(-40, abs=0.1)
    loud = render(condition("gain", gain_db=20), np.array([0.05, 0.2, -0.2]))
    assert loud == pytest.approx([0.5, 1, -1], abs=1e-4)


@pytest.mark.parametrize("amplitude", [0.01, 0.9])
def test_clipping_flattens_all_within_20_db_of_the_peak_at_any_level(presets, amplitude):
    heard = render(presets["clipped"], tone(441, amplitude=amplitude))
    assert np.mean(abs(heard) > 0.9999) == pytest.approx(1 - 2 / np.pi * np.arcsin(0.1), abs=0.002)


@pytest.mark.parametrize("rate_hz", [8_000, 48_000])
def test_a_cut_takes_300_ms_of_the_speech_and_not_of_the_silence_around_it(presets, rate_hz):
    words = spoken(rate_hz)
    loud = np.flatnonzero(abs(words) > abs(words).max() / 20)
    speech = audio.to_pcm(np.pad(words[loud[0] : loud[-1]], rate_hz)) / 32_768
    late, early = (render(presets[name], speech, rate_hz) for name in ("cut-start", "cut-end"))
    assert np.array_equal(late, speech[-len(late) :])
    assert np.array_equal(early, speech[: len(early)])
    assert [(len(speech) - len(each)) / rate_hz for each in (late, early)] == pytest.approx([1.3, 1.3], abs=0.1)


def test_where_no_speech_is_found_a_cut_counts_from_the_ends():
    assert len(render(condition("cut", start_ms=300, end_ms=200), hiss(SECOND))) == 8_000


@pytest.mark.parametrize("rate_hz", RATES)
@pytest.mark.parametrize(("name", "factor"), [("fast", 1.5), ("slow", 0.7)])
@pytest.mark.parametrize("keep_pitch", [True, False])
def test_speed_moves_every_moment_and_the_pitch_only_if_asked(presets, rate_hz, name, factor, keep_pitch):
    speech = np.concatenate([tone(200, rate_hz, seconds=1), np.zeros(rate_hz), tone(200, rate_hz, seconds=1)])
    heard = render(presets[name].model_copy(update={"keep_pitch": keep_pitch}), speech, rate_hz)
    assert len(heard) == round(3 * rate_hz / factor)
    loud = np.flatnonzero(abs(heard) > 0.05) / rate_hz
    pause = np.diff(loud).argmax()
    assert loud[[0, pause, pause + 1, -1]] == pytest.approx(np.arange(4) / factor, abs=0.05)
    pitch_hz = abs(np.fft.rfft(heard)).argmax() * rate_hz / len(heard)
    assert pitch_hz == pytest.approx(200 if keep_pitch else 200 * factor, abs=2)


@pytest.mark.parametrize("rate_hz", RATES)
def test_padding_puts_silence_on_each_side(rate_hz):
    heard = render(condition("padding", leading_s=1, trailing_s=2), np.full(10, 0.25), rate_hz)
    assert (len(heard), np.flatnonzero(heard).tolist()) == (3 * rate_hz + 10, list(range(rate_hz, rate_hz + 10)))


def test_silence_or_noise_alone_leaves_nothing_of_the_speech(presets):
    assert {name for name in NAMES if presets[name].SPEECHLESS} == {"silence-only", "noise-only"}
    assert not render(presets["silence-only"], tone(440)).any()
    heard = render(presets["noise-only"], tone(440), recording=tone(1300))
    assert db(heard) == pytest.approx(-30, abs=0.1)
    assert amplitude_at(heard, 440) < 1e-5


@pytest.mark.parametrize("rate_hz", RATES)
def test_rnnoise_removes_noise_and_adds_no_delay(presets, rate_hz):
    speech, noise = spoken(rate_hz), hiss(2 * rate_hz)
    heard = render(presets["rnnoise"], speech + noise * 10 ** ((db(speech, noise) - 5) / 20), rate_hz)
    assert lag(heard, speech) == 0
    assert db(speech, heard - speech) > 8


def test_rnnoise_does_not_wrap_a_full_scale_peak_around(presets):
    speech = render(presets["clipped"], spoken())
    assert db(speech, render(presets["rnnoise"], speech) - speech) > 5


def test_rnnoise_without_its_extra_says_what_to_install(presets, monkeypatch, tmp_path):
    monkeypatch.setattr("earmark.conditions.rnnoise.find_spec", lambda name: None)
    with pytest.raises(Absent, match=r"earmark\[rnnoise\]"):
        presets["rnnoise"].recordings(tmp_path.joinpath, download=False)
