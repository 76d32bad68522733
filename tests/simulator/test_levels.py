"""EBR under each rule, and the gain that keeps a scene between rounding noise and clipping."""

import numpy as np
import pyloudnorm
import pytest
import soundfile
from scipy import signal
from support import RATE, annotations, call, decibels, description, rms, rows, stems, write

from sedbench.common import SedbenchError
from sedbench.study import simulate, stream


@pytest.fixture
def measured(recipe, tmp_path):
    """Simulates, and gives (requested EBR, event, background under it) from the stems."""

    def measure(**settings):
        table = recipe | {"stems": True, "polyphony": "poly", "replications": {"test": 1}}
        split = simulate(table | settings, tmp_path / "out", jobs=1)["test"]
        for row in rows(split / "scenes.csv"):
            _, background, events = stems(split, row["scene"])
            for stem, span in events:
                yield float(row["ebr"]), stem[span], background[span]

    return lambda **settings: list(measure(**settings))


def noise(level, seconds=30):
    return np.random.default_rng(0).normal(0, level, seconds * RATE)


def test_the_challenges_rule_adds_its_floor(measured, tmp_path):
    quiet = write(tmp_path / "quiet.wav", noise(0.0015))
    for ebr, event, under in measured(level="challenge", backgrounds=quiet):
        assert rms(event) == pytest.approx(10 ** (ebr / 20) * (rms(under) + 0.001), rel=0.002)


@pytest.mark.parametrize("level", [0.01, 0.00003])
def test_lufs_holds_for_short_sounds_and_below_the_absolute_gate(measured, tmp_path, level):
    def lufs(audio):
        return pyloudnorm.Meter(RATE).integrated_loudness(np.tile(audio / level / 20, 20))

    background = write(tmp_path / "noise.wav", noise(level), subtype="FLOAT")
    found = measured(level="lufs", backgrounds=background, format="float", max_length=0.35)
    assert [lufs(e) - lufs(u) for _, e, u in found] == pytest.approx(
        [f[0] for f in found], abs=0.15
    )
    assert max(abs(decibels(e, u) - ebr) for ebr, e, u in found) > 1


def test_a_band_leaves_rumble_out_of_the_level(measured, tmp_path):
    t = np.arange(30 * RATE) / RATE
    forest = write(tmp_path / "forest.wav", noise(0.002) + 0.4 * np.sin(2 * np.pi * 43 * t))
    band = signal.firwin(201, 900, pass_zero=False, fs=RATE, window=("kaiser", 12))
    for ebr, *parts in measured(band=[900, 4000], backgrounds=forest, classes=["chirp"]):
        event, under = (np.convolve(part, band, "valid") for part in parts)
        assert decibels(event, under) == pytest.approx(ebr, abs=0.3)


def test_padding_counts_for_neither_the_annotation_nor_the_level(measured, tmp_path):
    random = np.random.default_rng(0)
    for number in range(2):
        padding = random.normal(0, 1e-5, RATE)
        padded = np.concatenate([padding, np.resize(call("beep", random), 2000), padding])
        write(tmp_path / "padded" / f"beep{number}.wav", padded, subtype="FLOAT")
    for ebr, event, under in measured(sounds=tmp_path / "padded"):
        assert len(event) == pytest.approx(2000, abs=1)
        assert decibels(event, under) == pytest.approx(ebr, abs=0.01)


def test_16_bits_do_not_spoil_very_quiet_sources(measured, tmp_path):
    faint = write(tmp_path / "faint.wav", noise(5e-6), subtype="FLOAT")
    found = measured(backgrounds=faint, ebr=[-20, 6])
    assert [decibels(e, u) for _, e, u in found] == pytest.approx([f[0] for f in found], abs=0.02)


def test_one_recorded_gain_keeps_all_versions_from_clipping(recipe, tmp_path):
    split = simulate(recipe | {"ebr": [0, 45], "stems": True, "polyphony": 3}, tmp_path)["test"]
    soft, loud = (f"test_1_ebr_{ebr}_nec_2_polyphony_3" for ebr in (0, 45))
    assert description(split, soft)["gain"] == description(split, loud)["gain"] < 0.5
    assert np.array_equal(stems(split, soft)[1], stems(split, loud)[1])
    assert 0.9 < np.abs(stems(split, loud)[0]).max() < 1


def test_a_range_that_16_bits_cannot_hold_is_refused(recipe):
    with pytest.raises(SedbenchError, match="wav24"):
        stream(recipe, ebr=[-40, 60])
    assert stream(recipe, ebr=[-40, 60], format="wav24")[0].audio.any()


@pytest.mark.parametrize(
    ("format", "rate", "subtype"),
    [("wav24", 11025, "PCM_24"), ("float", 48000, "FLOAT"), ("flac16", 22050, "PCM_16")],
)
def test_any_format_and_rate_with_times_exact_to_the_sample(
    recipe, tmp_path, format, rate, subtype
):
    split = simulate(
        recipe | {"duration": 7.001}, tmp_path, format=format, sample_rate=rate, jobs=1
    )["dev"]
    path = min((split / "sound").iterdir())
    info = soundfile.info(path)
    assert (info.samplerate, info.subtype, info.frames) == (rate, subtype, round(7.001 * rate))
    samples = np.array([times[:2] for times in annotations(split)[path.stem]]) * rate
    assert samples == pytest.approx(samples.round(), abs=1e-3)


@pytest.mark.parametrize("rate", [11025, 16000, 48000])
def test_lufs_agrees_with_pyloudnorm_where_its_gate_leaves_out_pauses(measured, tmp_path, rate):
    random, t = np.random.default_rng(rate), np.arange(3 * rate) / rate
    for number, pitch in enumerate([60, 300, 1200, 4000]):
        bursts = np.sin(2 * np.pi * pitch * t) * np.where((t < 0.6) | (t > 2.5), 0.3, 0.01)
        write(tmp_path / "bursts" / f"burst{number}.wav", bursts, rate)
    # Longer than the chunks in which files are filtered, and louder from moment to moment.
    swell = 0.01 + 0.009 * np.sin(np.arange(80 * rate) / rate * 2)
    rumble = signal.lfilter([0.2], [1, -0.98], random.normal(size=80 * rate)) * swell
    found = measured(
        sounds=tmp_path / "bursts",
        backgrounds=write(tmp_path / "rumble.wav", rumble + 0.1, rate),
        sample_rate=rate,
        level="lufs",
        format="float",
        duration=50,
        nec=8,
    )
    lufs = pyloudnorm.Meter(rate).integrated_loudness
    assert [lufs(e) - lufs(u) for _, e, u in found] == pytest.approx(
        [f[0] for f in found], abs=0.05
    )
