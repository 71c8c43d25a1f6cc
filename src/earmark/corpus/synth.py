"""A physical model of one vehicle passing a roadside microphone.

Ranges are rough engineering values, drawn uniformly. Neighbouring kinds overlap as they do on a
street: a van is a Car with a light truck's engine, and buses and trucks share their diesels.
Levels are in dB SPL at 7.5 m, and those that depend on speed are given at 50 km/h.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

RATE = 16000

_SOUND_SPEED = 343.0
_REFERENCE_METRES = 7.5
_AIR_DB_PER_METRE = 1.6e-9  # times hertz squared: 0.1 dB a metre at 8 kHz
_CYCLE = 4096  # points in the table of one engine cycle

Signal = NDArray[np.float64]
Range = tuple[float, float]


class Engine(NamedTuple):
    """A four-stroke engine. `knock` is its clatter against its exhaust note, in dB."""

    cylinders: tuple[int, ...]
    rpm: Range
    level: Range
    muffler_hertz: Range
    knock: Range


class Kind(NamedTuple):
    """A kind of vehicle, with its `share` of its class. Sources that it lacks are None."""

    share: float
    kmh: Range
    length: float
    rolling: Range
    rolling_hertz: Range
    engine: Engine | None = None
    whine: Range | None = None  # gears, a turbocharger or a traction motor
    fan: Range | None = None
    rails: bool = False
    freewheel: bool = False


_PETROL = Engine((3, 4, 4, 4, 6), (1400, 3200), (56, 68), (90, 220), (-20, -10))
_SMALL_DIESEL = Engine((4, 4, 5), (1300, 2600), (62, 73), (90, 220), (-11, -3))
_LIGHT_DIESEL = Engine((4, 4, 6), (1300, 2500), (69, 78), (100, 260), (-8, 0))
_HEAVY_DIESEL = Engine((6, 6, 8), (1000, 1800), (75, 85), (100, 280), (-7, 1))
_BUS_DIESEL = Engine((4, 6, 6), (900, 1800), (72, 82), (80, 220), (-13, -4))
_BIKE = Engine((1, 2, 2, 4), (2800, 6500), (70, 84), (250, 900), (-18, -8))
_SCOOTER = Engine((1,), (4500, 7500), (64, 75), (200, 600), (-14, -6))

FLEET = {
    "Car": (
        Kind(0.70, (25, 65), 4.5, (67, 73), (850, 1200), _PETROL),
        Kind(0.15, (25, 65), 4.8, (68, 74), (800, 1100), _SMALL_DIESEL),
        Kind(0.07, (25, 60), 5.5, (69, 75), (700, 1050), _SMALL_DIESEL, whine=(40, 56)),
        Kind(0.08, (25, 65), 4.5, (67, 73), (850, 1200), whine=(38, 52)),
    ),
    "Tram": (Kind(1.0, (15, 50), 28, (74, 83), (450, 900), None, (56, 70), (52, 64), rails=True),),
    "Truck": (
        Kind(0.5, (20, 60), 7, (71, 77), (650, 1000), _LIGHT_DIESEL, (44, 60)),
        Kind(0.5, (20, 55), 12, (75, 81), (550, 850), _HEAVY_DIESEL, (50, 66), (55, 68)),
    ),
    "Bus": (
        Kind(0.9, (15, 55), 12, (72, 78), (600, 900), _BUS_DIESEL, (52, 67), (60, 72)),
        Kind(0.1, (15, 55), 12, (72, 78), (600, 900), None, (54, 66), (54, 64)),
    ),
    "Motorcycle": (
        Kind(0.7, (25, 70), 2, (58, 65), (900, 1400), _BIKE, (45, 60)),
        Kind(0.3, (25, 55), 2, (56, 63), (900, 1400), _SCOOTER, (45, 58)),
    ),
    "Bicycle": (Kind(1.0, (12, 32), 1.5, (52, 60), (1000, 2500), freewheel=True),),
}


@dataclass(frozen=True)
class Site:
    """What the clips of one recording session share."""

    kerb_metres: float
    surface_db: float
    ambient_db: float
    wind_db: float
    full_scale_db: float
    echo_seconds: float
    echo_gain: float
    low_cut_hertz: float
    colour_db: Signal

    @classmethod
    def draw(cls, rng: Generator) -> "Site":
        return cls(
            kerb_metres=rng.uniform(2, 6),
            surface_db=rng.uniform(-3, 3),
            ambient_db=rng.uniform(44, 58),
            wind_db=rng.uniform(40, 66),
            full_scale_db=rng.uniform(110, 120),
            echo_seconds=rng.uniform(0.01, 0.08),
            echo_gain=rng.uniform(0.05, 0.35),
            low_cut_hertz=rng.uniform(25, 90),
            colour_db=rng.normal(0, 1.5, 8),
        )


def pass_by(label: str, site: Site, seconds: float, rng: Generator) -> Signal:
    """One vehicle of class `label` as recorded at `site`, at RATE, with full scale at 1."""
    kinds = FLEET[label]
    kind = kinds[rng.choice(len(kinds), p=[kind.share for kind in kinds])]
    heard = np.arange(round(seconds * RATE)) / RATE
    hertz = np.maximum(np.fft.rfftfreq(len(heard), 1 / RATE), 1)
    kmh, load = rng.uniform(*kind.kmh), rng.uniform()
    # Cyclists keep to the kerb; the others take any of three lanes.
    across = site.kerb_metres + (0 if kind.freewheel else 1.5 + 3.2 * rng.integers(3))
    # Time and distance at emission. Running every source on this clock gives the Doppler shift.
    mach = kmh / 3.6 / _SOUND_SPEED
    late = heard - seconds * rng.uniform(0.3, 0.7)
    path = np.sqrt((mach * late) ** 2 + (1 - mach**2) * (across / _SOUND_SPEED) ** 2)
    time = (late - path) / (1 - mach**2)
    metres = (late - time) * _SOUND_SPEED

    body = _body(kind, site, kmh, time, hertz, rng)
    drive = _engine(kind.engine, load, time, hertz, rng) if kind.engine else np.zeros_like(time)
    if kind.whine:
        pitch = kmh * rng.uniform(14, 45)
        phase = 2 * np.pi * pitch * _revving(time, load)
        tones = sum(np.sin(n * phase) / n**1.5 for n in (1, 2, 3) if n * pitch < 0.4 * RATE)
        drive += tones * _gain(rng.uniform(*kind.whine))
    # Wheels are spread along the vehicle, so a long one swells and fades more slowly.
    near = drive / metres + body / np.sqrt(metres**2 + (kind.length / 3) ** 2)
    air = _gain(-_AIR_DB_PER_METRE * hertz**2 * metres.mean())
    arriving = np.fft.rfft(near) * (_REFERENCE_METRES * air)
    return _record(arriving, site, hertz, len(heard), rng)


def _body(
    kind: Kind, site: Site, kmh: float, time: Signal, hertz: Signal, rng: Generator
) -> Signal:
    """Tyres or wheels on rails, cooling fans, rail joints and a freewheel's ratchet."""
    rolling = rng.uniform(*kind.rolling) + 30 * np.log10(kmh / 50) + site.surface_db
    centre = rng.uniform(*kind.rolling_hertz) * (kmh / 50) ** 0.2
    power = _band(hertz, centre, rng.uniform(1.0, 1.6), rolling)
    power += _band(hertz, rng.uniform(60, 160), 1.2, rolling - rng.uniform(3, 10))
    if kind.fan:
        power += _band(hertz, rng.uniform(250, 600), 0.8, rng.uniform(*kind.fan))
    if kind.rails:
        for mode in rng.uniform(1200, 4500, 3):  # the wheels ring
            power += _band(hertz, mode, 30, rolling - rng.uniform(12, 24))
    sound = _noise(power, len(time), rng)
    if kind.rails and rng.random() < 0.6:
        bogie = time * kmh / 3.6 / rng.uniform(7, 11) + rng.random()
        sound *= 1 + rng.uniform(0.5, 2) * (_pulses(bogie, 30) + _pulses(bogie - 0.2, 30))
    if kind.freewheel and rng.random() < 0.6:
        clicks = time * kmh / 3.6 / 2.1 * rng.integers(16, 37)  # teeth, on a wheel of 2.1 m
        ring = _band(hertz, rng.uniform(3000, 6000), 2.5, rng.uniform(48, 60))
        sound += _noise(ring, len(time), rng) * _pulses(clicks, 12)
    return sound


def _engine(engine: Engine, load: float, time: Signal, hertz: Signal, rng: Generator) -> Signal:
    """The exhaust's orders, and clatter that pulses at the firing rate."""
    cylinders = rng.choice(engine.cylinders)
    cycle_hertz = rng.uniform(*engine.rpm) / 120  # each cylinder fires once in two turns
    level = rng.uniform(*engine.level) + 6 * (load - 0.5)
    orders = np.arange(1, int(3000 / cycle_hertz))
    # Identical cylinders would leave only multiples of the firing rate. Real ones differ.
    strength = np.where(orders % cylinders, rng.uniform(0.05, 0.3), 1)
    strength *= rng.lognormal(0, 0.5, len(orders))
    strength /= 1 + (orders * cycle_hertz / rng.uniform(*engine.muffler_hertz)) ** (2 - load / 2)
    phases = np.exp(2j * np.pi * rng.random(len(orders)))
    table = np.fft.irfft(np.append(0, strength * phases), _CYCLE)
    cycles = cycle_hertz * _revving(time, load) + rng.random()
    position = (cycles - np.floor(cycles)) * _CYCLE
    exhaust = np.interp(position, np.arange(_CYCLE + 1), np.append(table, table[0]))
    knock = _band(hertz, rng.uniform(1200, 2400), 1.1, level + rng.uniform(*engine.knock))
    clatter = _noise(knock, len(time), rng) * (0.5 + 1.5 * _pulses(cycles * cylinders, 4))
    sound: Signal = exhaust * (_gain(level) / table.std()) + clatter
    return sound


def _record(
    arriving: NDArray[np.complex128], site: Site, hertz: Signal, length: int, rng: Generator
) -> Signal:
    """Add a façade's echo, distant traffic and wind, and colour it all with the microphone."""
    spectrum = arriving * (1 + site.echo_gain * np.exp(-2j * np.pi * hertz * site.echo_seconds))
    ambient = site.ambient_db + rng.normal(0, 2)
    power = _band(hertz, 120, 0.7, ambient) + _band(hertz, 900, 0.9, ambient - 3)
    power += _band(hertz, 25, 1.5, site.wind_db + rng.normal(0, 4))
    spectrum += _noise_spectrum(power, length, rng)
    colour = np.interp(np.log2(hertz / 62.5), np.arange(len(site.colour_db)), site.colour_db)
    response = _gain(colour - site.full_scale_db) / (1 + (site.low_cut_hertz / hertz) ** 2)
    return np.fft.irfft(spectrum * response, length)


def _gain(decibels: float | Signal) -> Signal:
    return np.asarray(np.exp(decibels * (np.log(10) / 20)))


def _revving(time: Signal, load: float) -> Signal:
    """The clock of a shaft that speeds up under load and slows without, by up to 12% a second."""
    clock: Signal = time + 1.6 * (load - 0.33) * (np.sqrt(1 + (time / 3) ** 2) - 1)
    return clock


def _pulses(cycles: Signal, decay: float) -> Signal:
    """A blow at the start of every cycle, dying away."""
    return np.exp(decay * (np.floor(cycles) - cycles))


def _band(hertz: Signal, centre: float, sharpness: float, level: float) -> Signal:
    """The power spectrum of a resonance, summing to `level`."""
    shape = 1 / (1 + (sharpness * (hertz / centre - centre / hertz)) ** 2)
    power: Signal = shape * (_gain(2 * level) / shape.sum())
    return power


def _noise_spectrum(power: Signal, length: int, rng: Generator) -> NDArray[np.complex128]:
    white = rng.standard_normal(2 * len(power)).view(np.complex128)
    return white * (np.sqrt(power) * (length / 2))


def _noise(power: Signal, length: int, rng: Generator) -> Signal:
    """Gaussian noise whose variance is the sum of `power`."""
    return np.fft.irfft(_noise_spectrum(power, length, rng), length)
