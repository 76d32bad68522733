"""Linear steps: filters with no phase shift, a lower sample rate, and a microphone's response."""

from functools import lru_cache
from typing import Any

import numpy as np

from ...common.audio import read_audio, resample
from ...common.errors import SedbenchError
from ...common.files import is_audio_name
from ...common.formats.cells import count_numbers
from ...common.formats.tables import TextTable
from ...common.units import Audio, Hertz, Samples
from ..scene import Source

_ORDER = 4
"""Of the Butterworth filter, which runs forwards and backwards: 48 dB per octave."""
_LONGEST_RESPONSE = 10
_TABLE_RESOLUTION: Hertz = 4


def lowpass(audio: Audio, rate: int, cutoff: Hertz) -> Audio:
    return (
        audio if cutoff >= rate / 2 else _forwards_and_back(audio, _sections("low", cutoff, rate))
    )


def highpass(audio: Audio, rate: int, cutoff: Hertz) -> Audio:
    if cutoff >= rate / 2:
        raise SedbenchError(f"highpass = {cutoff:g} leaves nothing of audio at {rate} Hz.")
    return _forwards_and_back(audio, _sections("high", cutoff, rate))


@lru_cache(maxsize=64)
def _sections(kind: str, cutoff: Hertz, rate: int) -> Any:
    from scipy.signal import butter

    # One pass must be 1.5 dB down at the cutoff, so that two are 3 dB down.
    shift = (2**0.5 - 1) ** ((1 if kind == "high" else -1) / (2 * _ORDER))
    edge = np.arctan(np.tan(np.pi * cutoff / rate) * shift) * 2 / np.pi
    return butter(_ORDER, edge, kind, output="sos")


def _forwards_and_back(audio: Audio, sections: Any) -> Audio:
    from scipy.signal import sosfiltfilt

    return sosfiltfilt(sections, audio, padlen=min(len(audio) - 1, 1000)).astype(np.float32)


def through_rate(audio: Audio, rate: int, lower: float) -> Audio:
    """The audio as if it had been recorded at a lower rate."""
    if lower >= rate:
        return audio
    return of_length(resample(resample(audio, rate, lower), lower, rate), len(audio))


def of_length(audio: Audio, length: Samples) -> Audio:
    return audio[:length] if len(audio) >= length else np.pad(audio, (0, length - len(audio)))


def response(audio: Audio, rate: int, file: Source) -> Audio:
    taps, centre = _response(file, rate)
    return convolved(audio, taps)[centre : centre + len(audio)]


def convolved(audio: Audio, taps: Audio) -> Audio:
    from scipy.signal import oaconvolve

    return oaconvolve(audio, taps)


@lru_cache(maxsize=32)
def _response(file: Source, rate: int) -> tuple[Audio, Samples]:
    """An impulse response, and its sample that stands for no delay."""
    if not is_audio_name(file.path):
        return _from_table(file.path, rate)
    taps = read_audio(file.path, rate, stop=_LONGEST_RESPONSE)
    # The file's own level says nothing. A microphone's sensitivity is stated at 1 kHz.
    power = np.abs(np.fft.rfft(taps, size := max(len(taps), rate))) ** 2
    octaves = np.log2(np.maximum(np.fft.rfftfreq(size, 1 / rate), 1) / min(1000, rate / 4))
    if not (sensitivity := np.sqrt(power[np.abs(octaves) <= 1 / 6].mean())):
        raise SedbenchError(f"{file.path} is silent.")
    return (taps / sensitivity).astype(np.float32), int(np.abs(taps).argmax())


def _from_table(path: str, rate: int) -> tuple[Audio, Samples]:
    """Rows of frequency and gain in dB, as in a microphone's calibration file."""
    table = TextTable(path, numbers_per_row=2).whole()
    table.leave_out(lambda cells: count_numbers(cells[:2]) < 2)
    hertz, decibels = table.numbers(0, "frequency"), table.numbers(1, "gain")
    is_usable = len(hertz) > 1 and hertz[0] >= 0 and (np.diff(hertz) > 0).all()
    if not (is_usable and (np.abs(decibels) < 200).all()):
        raise SedbenchError(
            f"{path} must be audio, or rows of a rising frequency and a gain in dB."
        )
    size = 2 * int(rate / _TABLE_RESOLUTION / 2)
    wanted, given = (np.log(np.maximum(f, 1)) for f in (np.fft.rfftfreq(size, 1 / rate), hertz))
    taps = np.fft.fftshift(np.fft.irfft(10 ** (np.interp(wanted, given, decibels) / 20), size))
    return (taps * np.hanning(size + 1)[:-1]).astype(np.float32), size // 2
