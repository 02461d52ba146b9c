"""Finds the sounds in a channel by their energy in bands. A speech detector misses hums and tones, and blurs edges."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from earmark.agents.edges import Channel, Edge, Sound, Span, joined
from earmark.audio import SILENCE_RMS, Samples

Power = NDArray[np.float64]  # by frame, or by frame and band
Mask = NDArray[np.bool_]
Frames = NDArray[np.int64]

HOP_S, WINDOW_S = 0.005, 0.016
BANDS_HZ = (50, 200, 330, 460, 600, 800, 1000, 1300, 1600, 2000, 2400, 2900, 3400, 4200, 5200, 6400, 8000)
REACH_S = 0.6
PAUSE_S = 0.25  # a shorter silence ends no stretch
SILENCE = SILENCE_RMS**2
# A stretch must come within CORE_DB of the channel's loud level, and its edges within EDGE_DB.
CORE_DB, EDGE_DB = 25, 35
FAINTEST_DBFS, HISS_DBFS = -75, -45
LONGEST_ECHO_S, ECHO_DECAY_DB_PER_S, ECHO_MARGIN_DB = 0.5, 100, 7
# Maps the dB by which loud syllables exceed the noise to the seconds of speech that noise can hide at an end.
# Fitted on the tuning half of benchmarks/call_edges.py. Speech starts more abruptly than it ends.
HIDDEN_S = {12: 2.7, 15: 0.7, 19: 0.45, 22: 0.26, 24: 0.15, 26: 0.11, 30: 0.05, 35: 0.0}
START_SHARE = 0.7
# A telephone line filters out most of an "s" or an "m". What is left is sought down to this far below the loud
# level: NARROW_DB in the highest remaining bands, and THINNED_DB in all bands together.
NARROW_DB, THINNED_DB = 55, 43
THINNED_S = 0.15  # the time allowed for such a sound where noise would cover it
# Speech does not stay this far below its loud syllables for this long.
LULL_DB, LULL_S = 12, 1.5
MASKED_DB = 15  # with less than this between speech and noise, a whole turn can go unnoticed


class _Levels(NamedTuple):
    """The levels from which one channel's edges are bounded. The arrays have a value for each frame."""

    level: Power
    echo: Power
    claimed: Mask  # in a stretch
    unusual: Mask  # unlike the noise, but too faint or too short to be taken for sound
    thinned: Mask  # may be the rest of a sound that a telephone line has filtered
    thinned_s: float
    loud: float
    ceiling: float  # the level that the noise seldom passes
    clear_db: float  # how far the loud syllables are above the noise


def stretches(samples: Samples, rate_hz: int) -> Channel:
    """Find the sounds in an agent's channel as it was played to the caller, with no telephone filtering."""
    return _channel(_bands(samples, rate_hz), whole=True)


def sides(caller: Samples, agent: Samples, rate_hz: int) -> tuple[Channel, Channel]:
    """Find the caller's and the agent's sounds in a recording where each may echo in the other's channel."""
    first, second = _bands(caller, rate_hz), _bands(agent, rate_hz)
    (share, delay), (back_share, back_delay) = _leak(second, first), _leak(first, second)
    # A quick reply to a short turn also follows the caller, but it is not much quieter.
    back = back_share > 0.7 and _coupling(first, second, back_delay).max() < 0.25
    forth = share > 0.7 and (not back or share >= back_share or _coupling(second, first, delay).max() < 0.25)
    of_caller = _without_echo(first, second, delay) if forth else _channel(first)
    of_agent = _without_echo(second, first, back_delay) if back else _channel(second)
    if not of_agent.spans:
        # If the agent has no sounds, it is assumed to be as loud as the caller.
        noise, loud = (_loud(_smooth(side.sum(axis=1), 0.05)) for side in (second[_background(second)], first))
        of_agent = of_agent._replace(masked=noise > loud / _ratio(EDGE_DB))
    return of_caller, of_agent


def _ratio(db: float) -> float:
    return float(10 ** (db / 10))


def _frames(seconds: float) -> int:
    return round(seconds / HOP_S)


def _bands(samples: Samples, rate_hz: int) -> Power:
    size = round(WINDOW_S * rate_hz)
    window = np.hanning(size).astype(np.float32)
    offset = samples.mean() if len(samples) else 0
    # The DC offset is kept if there is digital silence, since subtracting it would turn silence into a signal.
    padded = np.pad(samples - offset * (np.mean(samples == 0) < 0.05), (size // 2, size)).astype(np.float32)
    starts = np.round(np.arange(0, len(samples) + 1, HOP_S * rate_hz)).astype(int)
    hz = fft.rfftfreq(size, 1 / rate_hz)
    weights = np.column_stack([(hz >= low) & (hz < high) for low, high in pairwise(BANDS_HZ) if low < rate_hz / 2])
    frames = sliding_window_view(padded, size)
    blocks = np.array_split(starts, 1 + len(starts) // 10_000)
    power = np.concatenate([np.abs(fft.rfft(frames[block] * window)) ** 2 @ weights for block in blocks])
    return np.asarray(2 * power / (size * np.square(window).sum()), np.float64)


def _smooth(power: Power, seconds: float) -> Power:
    return np.asarray(ndimage.uniform_filter1d(power, _frames(seconds), axis=0).clip(0))


def _widened(mask: Mask, seconds: float) -> Mask:
    return np.asarray(ndimage.maximum_filter1d(mask, 2 * _frames(seconds) + 1))


def _runs(mask: Mask) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _loud(level: Power) -> float:
    """Return the level of the loud syllables, ignoring clicks."""
    return float(np.sort(level)[-min(len(level), max(_frames(0.08), len(level) // 100))])


def _background(power: Power, *, echoes: bool = False) -> Mask:
    """Return a mask of the frames in which nobody speaks."""
    level = _smooth(power.sum(axis=1), 0.1)
    loud, silent = _loud(level), level < SILENCE
    if silent.sum() >= min(_frames(0.3), len(level) // 10 + 1):
        lull = ndimage.maximum_filter1d(level, _frames(LULL_S)) < loud / _ratio(LULL_DB)
        # The silence may be only a gap in the noise, as between two pieces of music. An echo fills lulls too.
        if (noise := lull & ~_widened(silent, 0.1)).sum() > silent.sum() * (5 if echoes else 1):
            return np.asarray(noise)
        # A line's hiss can come and go, as when a recording is padded or a stream starts late.
        low, high = ndimage.minimum_filter1d(level, _frames(1)), ndimage.maximum_filter1d(level, _frames(1))
        broad = _smooth(power, 0.1).max(axis=1) < level / 2
        faint = (high < loud / _ratio(15)) | (broad & (high < _ratio(HISS_DBFS)))
        hiss = (low > SILENCE) & (high < 4 * low) & faint
        return np.asarray(hiss if hiss.sum() > 0.15 * (~silent).sum() else silent)
    floor = np.percentile(level, 5)
    speech = level > max(np.sqrt(floor * loud), 2 * floor)
    quiet = ~_widened(speech, 0.2)
    if quiet.sum() < _frames(0.2):
        # Noise that swells all the time has no quiet stretch, so its swells belong to the background.
        swells = ndimage.maximum_filter1d(level, _frames(0.5))
        return np.asarray(swells <= 2 * np.percentile(swells, 5))
    # Chatter swells and fades, so the quietest frames alone would set the threshold too low.
    speech = level > max(np.sqrt(np.percentile(level[quiet], 90) * loud), 2 * floor)
    return ~_widened(speech, 0.2)


def _channel(power: Power, echo: Power | None = None, *, whole: bool = False) -> Channel:
    quiet = _background(power, echoes=echo is not None)
    noise = power[quiet].mean(axis=0)
    own = power
    if echo is not None:
        most = echo * _ratio(ECHO_MARGIN_DB)
        most = most + 4 * noise * (most > power / 4)
        own = np.where(power > most, power, np.minimum(power, np.median(power[quiet], axis=0)))
    level, surprise = _smooth(own.sum(axis=1), 0.05), _surprise(own, quiet)
    loud, lasting = _loud(level), _smooth(surprise, 0.05)
    faintest = max(loud / _ratio(CORE_DB), _ratio(FAINTEST_DBFS))
    core = (level > max(faintest, 2 * np.median(level[quiet]))) & (lasting > 3.5 * np.percentile(lasting[quiet], 95))
    core = ndimage.minimum_filter1d(core, _frames(0.04))
    audible = (own - noise).clip(0).sum(axis=1) > max(loud / _ratio(EDGE_DB), SILENCE)
    evidence = np.minimum(audible * surprise / max(1, 4 * np.percentile(surprise[quiet], 75)), 10) - 1
    spans = joined(sorted(_grown(start, end, evidence) for start, end in _runs(core & audible)), PAUSE_S)
    # A clatter or a horn is as unlike the background as speech is, but seldom much louder.
    firm = ndimage.minimum_filter1d(level > max(faintest, 2.5 * np.percentile(level[quiet], 98)), _frames(0.05))
    spans = [(start, end) for start, end in spans if firm[_frames(start) : _frames(end) + 1].any()]
    if not spans:
        return Channel([])
    levels = _levels(own, np.zeros(len(own)) if echo is None else echo.sum(axis=1), spans, quiet, audible)
    if whole:
        levels = levels._replace(thinned=np.zeros(len(own), bool), thinned_s=0)
    speech = np.concatenate([level[_frames(start) : _frames(end) + 1] for start, end in spans]).mean()
    snr_db = float(10 * np.log10(max(speech / noise.sum() - 1, 1))) if noise.sum() >= SILENCE else None
    return Channel([_sound(span, levels) for span in spans], snr_db, masked=levels.clear_db < MASKED_DB)


def _levels(power: Power, echo: Power, spans: list[Span], quiet: Mask, audible: Mask) -> _Levels:
    bands, claimed = _smooth(power, 0.05), np.zeros(len(power), bool)
    level = bands.sum(axis=1)
    for start, end in spans:
        claimed[_frames(start) : _frames(end) + 1] = True
    # The first guess at the background holds faint speech, and lacks the loudest noise.
    apart = ~_widened(claimed, 0.5) & ~_widened(echo > max(level[quiet].mean(), SILENCE), 0.1)
    if apart.sum() >= _frames(0.5):
        quiet = apart
    loud, peaks = _loud(level), np.percentile(bands, 99, axis=0)
    usual, ceiling = np.percentile(level[quiet], [50, 98])
    usuals, ceilings = np.percentile(bands[quiet], [50, 95], axis=0)
    high, top = BANDS_HZ.index(2400), BANDS_HZ.index(4200)
    narrow = peaks[top:].sum() < loud / _ratio(NARROW_DB - 5)
    # A tone has no high frequencies either, but has lost none.
    filtered = narrow and np.median(bands[claimed, high:].sum(axis=1)) > loud / _ratio(NARROW_DB + 15)
    own = level > _smooth(echo, 0.05) * _ratio(ECHO_MARGIN_DB)
    # Speech is hidden by the swings of the noise more than by its level, and less if the noise leaves some bands free.
    by_band = _db(peaks, ceilings - usuals)[: top - 1 if narrow else None].mean()
    surprise, hiss = _smooth(_surprise(power, quiet), 0.05), bands[:, high:].sum(axis=1)
    hissing = hiss > np.maximum(level / 4, max(loud / _ratio(NARROW_DB), 2 * ceilings[high:].sum()))
    return _Levels(
        level,
        echo,
        claimed,
        ndimage.minimum_filter1d(surprise > np.percentile(surprise[quiet], 99), _frames(0.025)) & audible & own,
        filtered & own & (hissing | (level > max(loud / _ratio(THINNED_DB), 2 * ceiling))),
        THINNED_S if filtered and ceiling > loud / _ratio(THINNED_DB) else 0,
        loud,
        float(ceiling),
        float(0.7 * _db(loud, ceiling - usual) + 0.3 * by_band),
    )


def _db(power: Power | float, reference: Power | float) -> Power:
    return np.asarray(10 * np.log10((power + SILENCE / 100) / (reference + SILENCE / 100)))


def _sound(span: Span, levels: _Levels) -> Sound:
    first, last = map(_frames, span)
    before, after = (np.arange(max(0, first - _frames(1)), first)[::-1], np.arange(last + 1, last + _frames(1)))
    inside = np.arange(first, last + 1)
    early_s, late_s = _edge_margins(inside, before, levels, START_SHARE)
    over_s, short_s = _edge_margins(inside[::-1], after[after < len(levels.level)], levels, 1)
    # A sound that is neither as loud as speech nor far above the noise may be a clatter or a passer-by.
    sure = levels.level[inside].max() > min(levels.loud / _ratio(10), levels.ceiling * _ratio(20))
    start, end = span
    return Sound(
        Edge(start, start - early_s, start + late_s),
        Edge(end, end - short_s, end + over_s),
        bool(sure or levels.ceiling < levels.loud / _ratio(EDGE_DB)),
    )


def _edge_margins(inside: Frames, outside: Frames, levels: _Levels, share: float) -> tuple[float, float]:
    """Return how many seconds further out and further in an edge may lie. Both frame lists lead away from the edge."""
    level = levels.level[inside]
    free = outside[~levels.claimed[outside] & (levels.echo[outside] <= max(levels.ceiling, SILENCE))]
    # The noise may be louder here than in the rest of the call.
    local = float(np.median(levels.level[free])) if len(free) else 0
    local = 2 * local if local > levels.ceiling else 0
    cover = max(local, levels.echo[outside[: _frames(0.1)]].max(initial=0))
    clear_db = min(levels.clear_db, float(_db(levels.loud, cover)))
    hidden_s = share * float(np.interp(clear_db, list(HIDDEN_S), list(HIDDEN_S.values())))

    # Frames beyond the start of the next stretch are that stretch's.
    near = outside[: _frames(REACH_S)]
    if len(taken := np.flatnonzero(levels.claimed[near])):
        near = near[: max(0, taken[0] - _frames(0.1))]

    def reach_s(mask: Mask) -> float:
        return HOP_S * float(np.flatnonzero(mask[near]).max(initial=0))

    unusual_s = reach_s(levels.unusual) if hidden_s else 0
    outwards_s = max(hidden_s, unusual_s, reach_s(levels.thinned), share * levels.thinned_s)
    above = np.flatnonzero(level > min(3 * max(levels.ceiling, local), levels.loud / 4))
    inwards_s = HOP_S * float(above[0] if len(above) else len(level))
    # Noise that comes and goes with the speech shows only as a long faint start or end.
    lull = level[: np.argmax(level > level.max() / _ratio(LULL_DB))]
    lull_s = HOP_S * len(lull)
    # A speaker can trail off too, but not for as long, and with gaps between the words.
    if lull_s > 3 * LULL_S or (lull_s > LULL_S and np.percentile(lull, 90) < 10 * np.percentile(lull, 10)):
        inwards_s = max(inwards_s, lull_s)
    return outwards_s, inwards_s


def _surprise(power: Power, quiet: Mask) -> Power:
    """Score how unlike the background each frame is. Noise seldom fills every band, so a faint edge shows in some."""
    levels = np.log(_smooth(power, 0.015) + SILENCE / 100)
    usual, high = np.percentile(levels[quiet], [50, 84], axis=0)
    return np.asarray(np.square(((levels - usual) / np.maximum(high - usual, 0.1) - 1).clip(0)).sum(axis=1))


def _grown(start: int, end: int, evidence: Power) -> Span:
    """Extend a span outwards while the added frames, taken together, are more like sound than background."""
    before, after = evidence[max(0, start - _frames(REACH_S)) : start][::-1], evidence[end : end + _frames(REACH_S)]
    back, on = (int(np.cumsum([0, *side]).argmax()) for side in map(_up_to_a_pause, (before, after)))
    return round((start - back) * HOP_S, 3), round((end + on - 1) * HOP_S, 3)


def _up_to_a_pause(evidence: Power) -> Power:
    """Cut the evidence at the first pause, since what follows belongs to another sound."""
    pauses = (start for start, end in _runs(evidence < 0) if end - start >= _frames(PAUSE_S))
    return evidence[: next(pauses, None)]


def _strong(power: Power) -> Mask:
    level = _smooth(power.sum(axis=1), 0.03)
    floor = np.median(level[_background(power)])
    return np.asarray(level > max(_loud(level) / _ratio(8), 4 * floor, SILENCE))


def _leak(source: Power, other: Power) -> tuple[float, int]:
    """Return the share of the source's strong frames that echo in the other channel, and the delay in frames."""
    strong = _strong(source)
    if not strong.any():
        return 0, 0
    size, lags = fft.next_fast_len(2 * len(source)), _frames(LONGEST_ECHO_S) + 1
    rises = [fft.rfft(np.diff(np.log(side + side.mean() / 1e3 + SILENCE), axis=0), size, 0) for side in (source, other)]
    delay = int(fft.irfft((rises[0].conj() * rises[1]).sum(axis=1), size)[:lags].argmax())
    level = _smooth(other.sum(axis=1), 0.03)
    sounding = level > max(2 * np.percentile(level, 15), SILENCE)
    share = float(np.roll(sounding, -delay)[strong].mean())
    # Noise that swells and fades sounds as often when the source is silent.
    return share if share > min(sounding.mean(), 0.95) else 0, delay


def _ringing(source: Power, delay: int) -> Power:
    """Return the source as a room would echo it: delayed, and decaying."""
    late = np.pad(ndimage.maximum_filter1d(source, _frames(0.025), axis=0), ((delay, 0), (0, 0)))[: len(source)]
    decay = np.arange(len(late))[:, None] * HOP_S * ECHO_DECAY_DB_PER_S
    return np.asarray(10 ** ((np.maximum.accumulate(10 * np.log10(late + 1e-20) + decay) - decay) / 10))


def _coupling(source: Power, other: Power, delay: int) -> Power:
    """Estimate the echo's gain in each band, from the frames where the source is strongest in that band."""
    ringing, heard = _ringing(source, delay), ndimage.maximum_filter1d(other, _frames(0.025), axis=0)
    strongest = np.argsort(ringing, axis=0)[-max(1, int(_strong(source).sum())) :]
    used = ringing.max(axis=0) > ringing.max() / _ratio(EDGE_DB)
    gains = np.median(np.take_along_axis(heard / ringing, strongest, axis=0), axis=0)
    return np.where(used, gains, np.median(gains[used]))


def _without_echo(power: Power, source: Power, delay: int) -> Channel:
    echo = _ringing(source, delay) * _coupling(source, power, delay)
    return _channel(power, echo)._replace(echo_ms=1000 * delay * HOP_S)
