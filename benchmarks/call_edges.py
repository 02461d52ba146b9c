"""Whether the waits of `earmark agent analyze` lie within their stated uncertainty, on calls with known gaps.

python benchmarks/call_edges.py LIBRISPEECH [NOISE_FILE...] [--tuning]

The speakers and the babble are each split in two. `--tuning` takes the half on which the uncertainty was fitted.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import butter, fftconvolve, sosfiltfilt

from earmark.agents import sounds
from earmark.agents.analyzing import analyze
from earmark.audio import RATE_HZ, Samples, decode, resample, rms

TURNS, FRAME, TRIM_DB, LEVEL, HALF_S = 8, 80, 30, 0.05, 2
Change = Callable[[Samples], Samples]  # of a call's two rows
Call = tuple[Samples, list[tuple[float, float]]]
rng = np.random.default_rng(0)


def trimmed(samples: Samples) -> Samples:
    """Cut where the speech is 30 dB below its loudest 5 ms, so that a gap has exact ends."""
    power = np.square(samples[: len(samples) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    loud = np.flatnonzero(np.convolve(power > power.max() / 10 ** (TRIM_DB / 10), np.ones(4), "valid") == 4)
    return samples[loud[0] * FRAME : (loud[-1] + 4) * FRAME]


def breathing(samples: Samples) -> Samples:
    """Cut at the edges that are found without noise, so that breaths and clicks of the lips count as sound."""
    spans = sounds.stretches(np.pad(samples, RATE_HZ), RATE_HZ).spans
    return samples[max(0, round((spans[0][0] - 1) * RATE_HZ)) : round((spans[-1][1] - 1) * RATE_HZ)]


def calls_of(clips: list[Samples]) -> list[Call]:
    """Each clip is once a question and once an answer. The middle of a long one is dropped, to save time."""
    half, found = HALF_S * RATE_HZ, []
    clips = [clip if len(clip) < 2 * half else np.concatenate([clip[:half], clip[-half:]]) for clip in clips]
    clips = [clip * LEVEL / rms(clip) for clip in clips]
    pairs = list(zip(clips, clips[7:] + clips[:7], strict=True))
    for first in range(0, len(pairs), TURNS):
        sides, at, gaps = np.zeros((2, TURNS * (4 * half + 4 * RATE_HZ))), RATE_HZ, []
        for question, answer in pairs[first : first + TURNS]:
            end = at + len(question)
            start = end + int(rng.uniform(0.2, 2) * RATE_HZ)
            sides[0, at:end], sides[1, start : start + len(answer)] = question, answer
            gaps.append((end / RATE_HZ, start / RATE_HZ))
            at = start + len(answer) + RATE_HZ
        found.append((sides[:, :at], gaps))
    return found


def noisy(noises: list[Samples], snr_db: float, channels: tuple[int, ...] = (0, 1)) -> Change:
    def change(sides: Samples) -> Samples:
        sides = sides.copy()
        for channel in channels:
            noise = noises[rng.integers(len(noises))]
            piece = np.resize(np.roll(noise, rng.integers(len(noise))), sides.shape[1])
            sides[channel] += piece * LEVEL / rms(piece) / 10 ** (snr_db / 20)
        return sides

    return change


def echoing(db: float, ring_s: float) -> Change:
    tail = rng.normal(size=int(ring_s * RATE_HZ)) * np.geomspace(1, 1e-3, int(ring_s * RATE_HZ))
    room = np.concatenate([np.zeros(RATE_HZ * 120 // 1000), [1], tail / (np.linalg.norm(tail) or 1)])
    room *= 10 ** (db / 20) / np.linalg.norm(room)
    return lambda sides: np.array([sides[0] + fftconvolve(sides[1], room)[: sides.shape[1]], sides[1]])


def crosstalk(sides: Samples) -> Samples:
    return sides + 0.1 * sides[::-1]


def telephone(sides: Samples) -> Samples:
    band = sosfiltfilt(butter(4, (300, 3400), "bandpass", fs=RATE_HZ, output="sos"), sides)
    return resample(resample(band.T, RATE_HZ, 8000), 8000, RATE_HZ).T


def row(name: str, calls: list[Call], *changes: Change) -> str:
    """A wait that is timed where no reply began counts as kept, and as outside its uncertainty."""
    errors, stated, false, covered = [], [], 0, 0
    with tempfile.TemporaryDirectory() as folder:
        for sides, gaps in calls:
            for change in changes:
                sides = change(sides)
            soundfile.write(path := Path(folder, "call.wav"), sides.T, RATE_HZ)
            found = analyze(path, None, None)
            false += sum(found["summary"][each] for each in ("turns_cut_in", "never_answered", "talked_through"))
            for turn in (turn for turn in found["turns"] if turn["first_sound_ms"] is not None):
                end, start = min(gaps, key=lambda gap: abs(gap[1] - turn["reply_start_s"]))
                errors.append(abs(turn["first_sound_ms"] - 1000 * (start - end)))
                stated.append(turn["uncertainty_ms"])
                covered += errors[-1] <= stated[-1] and abs(start - turn["reply_start_s"]) < 1
    kept = f"{len(errors)} of {sum(len(gaps) for _, gaps in calls)}"
    sizes = f"{np.median(stated):.0f} | {np.median(errors):.0f} | {max(errors):.0f}" if errors else "- | - | -"
    return f"| {name} | {kept} | {covered} | {sizes} | {false} |"


def main(speech: Path, files: list[Path], tuning: bool) -> None:
    speakers = sorted(speech.iterdir())[0 if tuning else 1 :: 2]
    clips = [decode(file) for speaker in speakers for file in sorted(speaker.rglob("*.flac"))]
    clips = [clips[at] for at in rng.permutation(len(clips))]
    calls, uncut = (calls_of(list(map(cut, clips))) for cut in (trimmed, breathing))
    noises = {"white": [rng.normal(size=60 * RATE_HZ)]}
    for file in files:
        kind, noise = file.parent.name, decode(file)
        noises.setdefault(kind, []).append(np.array_split(noise, 2)[not tuning] if kind == "babble" else noise)
    every = [noise for kind in noises.values() for noise in kind]
    rows: dict[str, list[Change]] = {
        "clean": [],
        "caller 30 dB quieter": [lambda sides: sides / [[31.6], [1]]],
        "agent 30 dB quieter": [lambda sides: sides / [[1], [31.6]]],
        "echo at -12 dB": [echoing(-12, 0)],
        "room echo at -20 dB": [echoing(-20, 0.3)],
        "crosstalk both ways at -20 dB": [crosstalk],
        "telephone band": [telephone],
        "any noise, 30 dB": [noisy(every, 30)],
        **{f"{kind}, {db} dB": [noisy(own, db)] for db in (20, 15) for kind, own in noises.items()},
        **{f"any noise, {db} dB": [noisy(every, db)] for db in (10, 5)},
        **{f"caller only, {db} dB": [noisy(every, db, (0,))] for db in (20, 15, 10)},
        **{f"agent only, {db} dB": [noisy(every, db, (1,))] for db in (20, 15, 10)},
        "crosstalk, any noise, 20 dB": [crosstalk, noisy(every, 20)],
        "telephone band, any noise, 20 dB": [noisy(every, 20), telephone],
    }
    print("| Call | Kept | Within their uncertainty | Median ±, ms | Median error, ms | Worst, ms | False verdicts |")
    for name, changes in rows.items():
        print(row(name, calls, *changes), flush=True)
    print(row("breaths count, telephone band", uncut, telephone))
    for db in (30, 20):
        print(row(f"breaths count, any noise, {db} dB", uncut, noisy(every, db)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("files", type=Path, nargs="*", help="noises, each in a folder that is named for its kind")
    parser.add_argument("--tuning", action="store_true")
    main(**vars(parser.parse_args()))
