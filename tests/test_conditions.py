import numpy as np
import pytest
import soundfile
from conftest import REPOSITORY

from earmark import audio
from earmark.conditions.base import Scene, Unrenderable
from earmark.config.study import load_study

SECOND = 16_000


@pytest.fixture(scope="module")
def presets():
    return load_study(REPOSITORY / "conf", "stresstest").conditions


def tone(hz, amplitude=0.3, seconds=2):
    return amplitude * np.sin(2 * np.pi * hz * np.arange(seconds * SECOND) / SECOND)


def amplitude_at(samples, hz):
    return 2 * abs(np.fft.rfft(samples)[hz * len(samples) // SECOND]) / len(samples)


def render(condition, speech, other=None, seed=0):
    return condition.render(Scene(speech, np.random.default_rng(seed), other, {"hum.wav": lambda: other}))


@pytest.mark.parametrize(
    ("name", "snr_db"),
    [("street-0db", 0), ("restaurant-5db", 5), ("restaurant-0db", 0), ("second-voice-5db", 5), ("second-voice-0db", 0)],
)
@pytest.mark.parametrize("amplitude", [0.01, 0.95])
def test_a_mixture_has_its_snr_and_never_clips(presets, name, snr_db, amplitude):
    rendered = render(presets[name], tone(440, amplitude), tone(1300, 0.1, seconds=3))
    speech, noise = amplitude_at(rendered.samples, 440), amplitude_at(rendered.samples, 1300)
    assert 20 * np.log10(speech / noise) == pytest.approx(snr_db, abs=0.02)
    assert rendered.snr_db == pytest.approx(snr_db, abs=0.02)
    # Clipping would put energy outside the two tones.
    assert (speech**2 + noise**2) / 2 == pytest.approx(np.mean(rendered.samples**2), rel=1e-4)


def test_short_noise_is_looped_and_a_short_second_voice_speaks_once_at_its_level(presets):
    noise, voice = (
        render(presets[name], tone(440), tone(1300, 0.1, seconds=1)).samples.reshape(2, -1)
        for name in ("street-0db", "second-voice-0db")
    )
    assert [round(amplitude_at(second, 1300), 3) for second in (*noise, *voice)] == [0.3, 0.3, 0.3, 0]


def test_the_recorded_snr_shows_what_rounding_left_of_the_target(presets):
    faint = presets["street-0db"].model_copy(update={"snr_db": 60})
    assert render(faint, tone(440, 0.003), tone(1300)).snr_db < 50


def test_silent_stretches_of_noise_are_drawn_again(presets):
    noise = np.concatenate([np.zeros(3 * SECOND), tone(1300, seconds=3)])
    assert {render(presets["street-0db"], tone(440, seconds=1), noise, seed).snr_db for seed in range(20)} == {0.0}


def test_silence_stays_silent_and_cannot_be_added(presets):
    rendered = render(presets["street-0db"], np.zeros(SECOND), tone(1300))
    assert (rendered.samples.any(), rendered.snr_db) == (False, None)
    with pytest.raises(Unrenderable, match="second voice is silent"):
        render(presets["second-voice-0db"], tone(440), np.zeros(SECOND))


@pytest.mark.parametrize(
    ("hz", "low_db", "high_db"),
    [(150, -200, -40), (400, -0.3, 0.3), (1000, -0.3, 0.3), (3300, -0.3, 0.3), (3600, -200, -40), (6000, -200, -40)],
)
def test_telephone_passes_300_to_3400_hz(presets, hz, low_db, high_db):
    heard = render(presets["telephone"], tone(hz)).samples
    assert low_db < 20 * np.log10(amplitude_at(heard, hz) / 0.3 + 1e-9) < high_db


def test_telephone_adds_the_noise_of_mu_law_and_no_delay(presets):
    speech = tone(1013)[:-1]
    noise = (render(presets["telephone"], speech).samples - speech)[1000:-1000]
    assert 34 < 10 * np.log10(np.mean(speech**2) / np.mean(noise**2)) < 42


def test_packet_loss_silences_a_tenth_of_20_ms_packets_and_leaves_the_rest(presets):
    packets = render(presets["packet-loss"], np.full(200 * SECOND, 0.25)).samples.reshape(-1, 320)
    assert set(packets.mean(axis=1)) == {0, 0.25}
    assert np.mean(packets[:, 0] == 0) == pytest.approx(0.1, abs=0.01)


def test_16_bit_audio_passes_through_unchanged(tmp_path):
    pcm = np.array([-32768, -1, 0, 1, 32767], dtype=np.int16)
    soundfile.write(tmp_path / "a.wav", pcm, SECOND)
    assert audio.to_pcm(audio.decode(tmp_path / "a.wav")).tolist() == pcm.tolist()


def test_other_rates_and_stereo_become_16_khz_mono(tmp_path):
    left = 0.4 * np.sin(2 * np.pi * 440 * np.arange(44_100) / 44_100)
    soundfile.write(tmp_path / "a.flac", np.column_stack([left, 0 * left]), 44_100)
    samples = audio.decode(tmp_path / "a.flac")
    assert (len(samples), amplitude_at(samples, 440)) == (SECOND, pytest.approx(0.2, abs=0.001))
