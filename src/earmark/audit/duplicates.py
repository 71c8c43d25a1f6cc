"""Find clips that hold the same sound, even after re-encoding, resampling, gain or a shift.

A fingerprint keeps one bit for each cell of a spectrogram: whether it is above its surroundings.
That fine grain is an accident of one recording. Two takes of a word do not share it, and a copy
does. Clips that share a small patch of bits are compared in full at that offset, as Haitsma and
Kalker do. The patches grow with the logarithm of the corpus, which keeps chance meetings linear.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from earmark.ridge.clips import Clips, Floats, Indices, Mask, blocks, chunks, pool

Bits = NDArray[np.uint64]

BANDS = 48
LOWER_PART = 0.75  # of the rows. With the default features, that is what survives a rate of 8 kHz
PATCH_TIMES = 0, 3, 6  # frames from a patch's start
NEIGHBOURS = 3  # of the clips that share a patch, each is compared with this many
GLANCE_SIMILARITY = 0.45  # in the frames of a shared patch, for a pair to be compared in full
LEAST_SHARED, LEAST_FRAMES = 0.35, 8  # the first is a share of the shorter sound
LEAST_SIMILARITY, CHANCE = 0.27, 0.65  # chance counts for less as the overlap grows


class Duplicate(NamedTuple):
    """Two clips by index. `similarity` is 1 where all their shared bits agree, and 0 by chance."""

    first: int
    second: int
    similarity: float


@dataclass(frozen=True)
class Fingerprints:
    """[clip, frame]: a bit for each band, and whether the frame has any grain to compare."""

    bits: Bits
    sounding: Mask
    bands: int
    digests: list[bytes]  # of the spectrograms, for exact copies of sounds that have no grain

    @classmethod
    def of(cls, clips: Clips) -> Self:
        """Each clip's fingerprint depends on that clip alone."""
        bits = np.zeros((len(clips), clips.shape[2]), np.uint64)
        sounding, bands, digests = np.zeros(bits.shape, bool), 0, []
        for where, chunk in chunks(clips):
            grain, sounding[where] = _grain(chunk)
            bands = grain.shape[1]
            digests += [hashlib.sha256(clip.tobytes()).digest() for clip in chunk]
            for band in range(bands):
                bits[where] |= (grain[:, band] > 0).astype(np.uint64) << np.uint64(band)
        return cls(bits, sounding, bands, digests)

    def joined(self, later: Self) -> Self:
        """These clips, and then the others."""
        bits, sounding = np.r_[self.bits, later.bits], np.r_[self.sounding, later.sounding]
        return type(self)(bits, sounding, self.bands, self.digests + later.digests)


def find_duplicates(prints: Fingerprints, since: int = 0) -> list[Duplicate]:
    """The pairs that share a sound, most alike first.

    Of many copies of one sound, each is paired with some of the others. Pairs of two clips from
    before the index `since` are not looked for.
    """
    earliest: dict[bytes, int] = {}
    exact = ((earliest.setdefault(each, index), index) for index, each in enumerate(prints.digests))
    best = {pair: 1.0 for pair in exact if pair[0] != pair[1] >= since}
    for first, second, offset in _meetings(prints, since):
        similarity = _compare(prints, first, second, offset)
        for index in np.flatnonzero(similarity):
            pair = int(first[index]), int(second[index])
            best[pair] = max(best.get(pair, 0.0), float(similarity[index]))
    found = (Duplicate(*pair, similarity) for pair, similarity in best.items())
    return sorted(found, key=lambda each: (-each.similarity, each))


def _grain(chunk: Floats) -> tuple[Floats, Mask]:
    """What is left of the lower bands without their outline in frequency and in time."""
    lower = chunk[:, : max(1, round(LOWER_PART * chunk.shape[1]))]
    bands = pool(lower, -(-lower.shape[1] // BANDS), 1)
    bands = bands - ndimage.uniform_filter1d(bands, 3, axis=1)
    fine, coarse = (ndimage.gaussian_filter1d(bands, frames, axis=2) for frames in (1.0, 2.5))
    grain = fine - coarse
    # Padding is flat, and a steady tone has next to no grain.
    lively = np.abs(grain).mean(1) > 0.01 * np.abs(bands).mean(1)
    return grain, ndimage.minimum_filter1d(np.ptp(lower, axis=1) > 0, 5, axis=1) & lively


def _meetings(prints: Fingerprints, since: int) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Pairs of clips that agree around a shared patch, and how much later the second has it."""
    count, frames = prints.bits.shape
    parts = [np.empty(0, np.intp)]
    for early, late in _equal_patches(prints):
        early, late = early[late >= since * frames], late[late >= since * frames]
        # Most patches are shared by chance, which a glance at the frames' other bands shows.
        apart = (prints.bits.take(early + t) ^ prints.bits.take(late + t) for t in PATCH_TIMES)
        differing = sum(map(np.bitwise_count, apart))
        alike = differing <= (1 - GLANCE_SIMILARITY) / 2 * len(PATCH_TIMES) * prints.bands
        (first, start), (second, later) = (np.divmod(at[alike], frames) for at in (early, late))
        found = (first * count + second) * 2 * frames + later - start + frames
        parts.append(_distinct(found[first != second]))
    met = _distinct(np.concatenate(parts))
    for block in blocks(len(met)):
        pair, offset = np.divmod(met[block], 2 * frames)
        yield *np.divmod(pair, count), offset - frames


def _distinct(numbers: Indices) -> Indices:
    """As `np.unique`, whose hashing is several times slower on millions of numbers."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) > 0]


def _equal_patches(prints: Fingerprints) -> Iterator[tuple[Indices, Indices]]:
    """Pairs of positions, counted through all the clips' frames, where equal patches start."""
    count, frames = prints.bits.shape
    starts = max(0, frames - PATCH_TIMES[-1])
    usable = prints.sounding[:, :starts] & prints.sounding[:, PATCH_TIMES[-1] :]
    if not usable.any():
        return
    width = min(prints.bands, int(np.log2(usable.sum()) + 6) // len(PATCH_TIMES))
    # A patch's bits lie above its position, so one sort brings equal patches together.
    entries, shift = np.empty(usable.sum(), np.uint64), (count * frames).bit_length()
    for lowest in range(0, prints.bands - width + 1, max(1, width // 2)):
        filled = 0
        for block in blocks(count):
            row = (prints.bits[block] >> np.uint64(lowest)) & np.uint64(2**width - 1)
            patch = sum(row[:, t : t + starts] << (i * width) for i, t in enumerate(PATCH_TIMES))
            clip, frame = np.nonzero(usable[block])
            position = ((clip + block.start) * frames + frame).astype(np.uint64)
            found = np.asarray(patch)[clip, frame] << shift | position
            entries[filled : filled + len(clip)] = found
            filled += len(clip)
        entries.sort()
        for step in range(1, NEIGHBOURS + 1):
            same = np.flatnonzero(entries[step:] ^ entries[:-step] < 2**shift)
            early, late = ((entries[at] % 2**shift).astype(np.intp) for at in (same, same + step))
            yield early, late


def _compare(prints: Fingerprints, first: Indices, second: Indices, offset: Indices) -> Floats:
    """The similarity of each pair where they overlap, or 0 if that is too little."""
    frames = prints.bits.shape[1]
    later = np.arange(frames) + offset[:, None]
    theirs = second[:, None] * frames + later.clip(0, frames - 1)
    ours = prints.sounding[first]
    shared = ours & prints.sounding.take(theirs) & (later >= 0) & (later < frames)
    differing = (np.bitwise_count(prints.bits[first] ^ prints.bits.take(theirs)) * shared).sum(1)
    length = shared.sum(1)
    similarity = 1 - 2 * differing / (prints.bands * length)
    shorter = np.minimum(ours.sum(1), prints.sounding[second].sum(1))
    long_enough = length >= np.maximum(LEAST_FRAMES, LEAST_SHARED * shorter)
    bar = LEAST_SIMILARITY + CHANCE * np.sqrt(BANDS / (prints.bands * length))
    return np.asarray(similarity * (long_enough & (similarity >= bar)))
