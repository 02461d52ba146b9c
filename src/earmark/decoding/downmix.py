"""Telling when the average of a recording's channels or tracks would lose its sound."""

from itertools import combinations

import numpy as np

from earmark.decoding.tracks import Block, Samples

# Two channels cancel if their sum has less than this share of the energy that they have apart.
CANCELLED = 0.25
# They are in opposite phase if the seconds in which they cancel hold this share of their energy.
OPPOSED = 0.25
# A channel or a track is empty if its energy is less than this share of the loudest one's: 40 dB below it.
EMPTY = 1e-4
# The average of this many channels turns a lone voice down by 14 dB or more.
SURROUND = 5
# A track repeats another if they differ by less than this share of its energy, in every second.
DIFFERENT = 0.05


def average(samples: Samples) -> Samples:
    # `mean` gives the same values, but is slow along so short an axis.
    if samples.shape[1] == 2:
        return (samples[:, 0] + samples[:, 1]) / 2
    return samples[:, 0] if samples.shape[1] == 1 else samples.mean(axis=1)


class Balance:
    """The energy of each channel of some blocks, and how much of it each pair of channels cancels."""

    def __init__(self, channels: int) -> None:
        self._energies, self._cancelled = np.zeros(channels), np.zeros((channels, channels))

    def add(self, block: Block) -> None:
        for at in range(0, len(block.samples), block.rate_hz):
            second = np.array(block.samples[at : at + block.rate_hz].T, order="C")
            second -= second.mean(axis=1, keepdims=True)  # an offset is no sound
            products = np.einsum("it,jt->ij", second, second)
            apart = products.diagonal()[:, None] + products.diagonal()
            self._energies += products.diagonal()
            self._cancelled += apart * (apart + 2 * products < CANCELLED * apart)

    def worth_mixing(self) -> list[int]:
        """Return the channels to average, from 0. Ordinarily that is all of them."""
        energies, channels = self._energies, range(len(self._energies))
        sounding = [each for each in channels if energies[each] > EMPTY * energies.max()]
        if len(channels) >= SURROUND and len(sounding) == 1:
            return sounding
        # Leaving one out is safer than inverting it, which would cancel whatever the two have in phase.
        opposed = (
            pair for pair in combinations(sounding, 2) if self._cancelled[pair] > OPPOSED * energies[list(pair)].sum()
        )
        weaker = {one if energies[one] < 0.9 * energies[other] else other for one, other in opposed}
        return [each for each in channels if each not in weaker] or [0]


def distinct(tracks: list[Samples], rate_hz: int) -> list[int]:
    """Return the mono tracks, from 0, that have sound and do not repeat an earlier one."""
    length = -(-max(map(len, tracks)) // rate_hz) * rate_hz
    seconds = [np.pad(track, (0, length - len(track))).reshape(-1, rate_hz) for track in tracks]
    energies = [np.einsum("st,st->s", each, each) for each in seconds]
    floor = EMPTY * max(each.max(initial=0) for each in energies)

    def repeats(later: int, earlier: int) -> bool:
        difference = seconds[later] - seconds[earlier]
        return bool((np.einsum("st,st->s", difference, difference) <= DIFFERENT * energies[later] + floor).all())

    sounding = [at for at, each in enumerate(energies) if each.max(initial=0) > floor]
    return [at for at in sounding if not any(repeats(at, earlier) for earlier in sounding if earlier < at)]
