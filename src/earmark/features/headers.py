"""What a container's own structure shows: that the file is cut, or that its header needs mending.

Decoders shorten a cut file without a word, and refuse some headers whose fault is harmless.
"""

import re
from typing import Literal

from earmark.errors import InputError
from earmark.features.content import Content

RECOPY = "Copy or export it again, or take it out of the dataset."

# What recorders that write to a pipe, and so cannot go back, leave as the size of the samples.
_UNKNOWN_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_OVERSTATED = 256  # bytes by which the writer of a whole WAV file may have miscounted
_MOST_CHUNKS = 10_000
_BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"RIFX": "big",
    b"FORM": "big",
}


def damaged(name: str) -> InputError:
    """The error for audio that stops early, or that its decoder gives up on."""
    return InputError(f"{name}: the audio is truncated or damaged. {RECOPY}")


def no_samples(name: str) -> InputError:
    """The error for a header with no audio after it."""
    return InputError(f"{name}: the file holds no samples. {RECOPY}")


def require_content(content: Content, name: str) -> None:
    """Refuse an empty file, and the pointer that Git LFS leaves in place of a file."""
    if not len(content):
        raise InputError(f"{name}: the file is empty. {RECOPY}")
    if content[:23] == b"version https://git-lfs":
        raise InputError(
            f"{name}: a Git LFS pointer, and not the file itself. "
            "Run `git lfs pull` in the dataset's repository."
        )


def inspect(content: Content, name: str) -> dict[int, bytes]:
    """Refuse a cut file. Return the bytes, by offset, that mend a header for its decoder."""
    require_content(content, name)
    if order := _BYTE_ORDERS.get(content[:4]):
        return _chunk_patches(content, order, name)
    if any(cut(content) for cut in (_cut_ogg, _cut_mp4, _cut_caf, _cut_matroska)):
        raise damaged(name)
    return {}


def sphere_frames(content: Content) -> int:
    """The samples in each channel that a SPHERE header promises, or 0."""
    count = re.search(rb"\ANIST_1A.*?\nsample_count -i (\d{1,18})", content[:4096], re.DOTALL)
    return int(count[1]) if count else 0


def mp3_states_length(content: Content) -> bool:
    """Whether the first frame, after any ID3 tag, is a Xing header."""
    tag, head = 0, content[:10]
    if head.startswith(b"ID3"):
        tag = 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
    return bool(re.search(b"Xing|Info", content[tag : tag + 48]))


def _chunk_patches(
    content: Content, order: Literal["little", "big"], name: str
) -> dict[int, bytes]:
    """For WAV and AIFF. The mended faults are a size of 0, and a PEAK chunk of the wrong size."""

    def number(at: int, size: int = 4) -> int:
        return int.from_bytes(content[at : at + size], order)

    patches, at, long_size, channels, found = {}, 12, 0, 0, False
    for _ in range(_MOST_CHUNKS):
        if at + 8 > len(content):
            break
        kind, size = content[at : at + 4], number(at + 4)
        at += 8
        if kind == b"ds64":
            long_size = number(at + 8, 8)
        elif kind == b"fmt ":
            channels = number(at + 2, 2)
        elif kind == b"PEAK" and channels and size != 8 + 8 * channels:
            patches[at - 8] = b"JUNK"
        elif kind in (b"data", b"SSND") and not found:
            size, held, found = long_size or size, len(content) - at, True
            if size == 0 and number(4) + 8 != len(content):
                return patches | {at - 4: min(held, 0xFFFFFFFF).to_bytes(4, order)}
            # A cut file also falls short of the size in its first bytes. A miscounted one does
            # not, or has had its own header counted as audio.
            whole = number(4) + 8 == len(content) or size in (len(content), len(content) - 8)
            miscounted = whole and size - held <= _OVERSTATED
            if size > held and size not in _UNKNOWN_SIZES and not miscounted:
                raise InputError(
                    f"{name}: truncated, with {held:,} of the {size:,} bytes of audio that its "
                    f"header promises. {RECOPY}"
                )
        at += size + size % 2
    return patches


def _cut_ogg(content: Content) -> bool:
    """Whether an Ogg file stops inside a page.

    A missing end-of-stream flag proves nothing: recorders of live streams leave it out.
    """
    at = 0
    while content[at : at + 4] == b"OggS":
        segments = int.from_bytes(content[at + 26 : at + 27])
        at += 27 + segments + sum(content[at + 27 : at + 27 + segments])
    return at > len(content)


def _cut_mp4(content: Content) -> bool:
    """Whether an MP4 or 3GP file stops inside its audio or its index."""
    if content[4:8] != b"ftyp":
        return False
    at = 0
    while at + 8 <= len(content):
        size, kind = int.from_bytes(content[at : at + 4]), content[at + 4 : at + 8]
        if size == 1:
            size = int.from_bytes(content[at + 8 : at + 16])
        if size < 8:  # 0 means to the end of the file
            return False
        at += size
        if at > len(content):
            return kind in (b"mdat", b"moov", b"moof")
    return False


def _cut_caf(content: Content) -> bool:
    """Whether a CAF file stops inside its audio. A size of -1 means to the end of the file."""
    at = 8 if content[:4] == b"caff" else len(content)
    while at + 12 <= len(content):
        kind, size = content[at : at + 4], int.from_bytes(content[at + 4 : at + 12], signed=True)
        at += 12 + size
        if kind == b"data" or size < 0:
            return at > len(content)
    return False


def _cut_matroska(content: Content) -> bool:
    """Whether a WebM file is shorter than it says. Browsers record with no size at all."""
    head = content[:256]
    at = head.find(b"\x18\x53\x80\x67") + 4  # the Segment, which holds all the rest
    if not head.startswith(b"\x1a\x45\xdf\xa3") or at < 4:
        return False
    width = 9 - int.from_bytes(head[at : at + 1]).bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[at : at + width]) & unknown
    return size != unknown and at + width + size > len(content)
