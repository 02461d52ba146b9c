"""A television in the room: another speaker over music, compressed as a broadcast is, then reverberated."""

from pydantic import Field

from earmark.conditions.base import Rendered, Scene
from earmark.conditions.ffmpeg import filtered
from earmark.conditions.mixing import SnrDb, at_level, fitted, mix
from earmark.conditions.recordings import Sourced, draw_excerpt
from earmark.conditions.room import reverberated
from earmark.conditions.simulated_room import DrrDb, Rt60S, simulated_response

# The voice enters the compressor at -20 dBFS, 12 dB over its threshold, however loud its recording is.
VOICE_LEVEL = 0.1
COMPRESSOR = "threshold=0.025:attack=5:release=100"


class Television(Sourced):
    snr_db: SnrDb
    music_db: float = Field(default=-6, ge=-60, le=40)  # relative to the programme's voice
    compression_ratio: float = Field(default=4, ge=1, le=20)
    rt60_s: Rt60S = 0.4
    drr_db: DrrDb = 0

    NEEDS_SECOND_VOICE = True
    HOLDS = "music recordings"
    SETTING = "noise.music"

    def render(self, scene: Scene) -> Rendered:
        assert scene.second_voice is not None
        length = len(scene.speech)
        name, music = draw_excerpt(scene)
        voice = fitted(at_level(scene.second_voice[:length], VOICE_LEVEL), length)
        programme = voice + at_level(music, VOICE_LEVEL * 10 ** (self.music_db / 20))
        broadcast = filtered(programme, scene.rate_hz, "acompressor", f"{COMPRESSOR}:ratio={self.compression_ratio}")
        heard = reverberated(broadcast, simulated_response(scene, self.rt60_s, self.drr_db))
        return mix(scene.speech, heard, self.snr_db, name)
