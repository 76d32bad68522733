"""Scenes from Scaper's JAMS files, with the gains that Scaper gave them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.audio import audio_info
from ...common.errors import SedbenchError
from ...common.units import Audio, to_amplitude
from ..channel.steps import check_step
from ..library.source_audio import read_sound
from ..scene import Effects, Placement, Scene, Sound, Step
from .effects import event_audio
from .gains import normalised, unclipped
from .jams_files import Locate, checked
from .levels import long_enough_for_loudness

_LOWEST_LUFS = -70


class ScaperScene(NamedTuple):
    scene: Scene
    """Each sound has its target in LUFS as its level, and no gain yet."""
    normalises: bool
    fixes_clipping: bool


def parse_scaper(annotation: dict[str, Any], path: Path, locate: Locate) -> ScaperScene:
    settings = annotation["sandbox"]["scaper"]
    unsupported = {
        "more than one channel": settings.get("n_channels", 1) != 1,
        "a scene cut by scaper.trim": {"slice", "trim"} & set(annotation["sandbox"]),
    }
    for feature, is_used in unsupported.items():
        if is_used:
            raise SedbenchError(f"{path}: Scaper files with {feature} are not supported.")
    rate = int(settings.get("sr", 44100))
    fade_in, fade_out = (int(settings.get(f"fade_{end}_len", 0.01) * rate) for end in ("in", "out"))
    fades = Effects(fade_in, fade_out)
    background, events = [], []
    for value in (observation["value"] for observation in annotation["data"]):
        source = locate(value["source_file"], None)
        frames, own_rate, _ = audio_info(source.path)
        start = int(value["source_time"] * rate)
        stop = int((value["source_time"] + value["event_duration"]) * rate)
        sound = Sound(source, start, min(stop, frames * rate // own_rate), value["label"])
        if value["role"] == "background":
            background.append(Placement(sound, 0, level=settings["ref_db"]))
        else:
            effects = fades._replace(
                pitch=value["pitch_shift"] or 0.0, stretch=value["time_stretch"] or 1.0
            )
            onset = int(value["event_time"] * rate)
            events.append(Placement(sound, onset, effects, settings["ref_db"] + value["snr"]))
    fields = {
        "name": path.stem,
        "length": int(settings["duration"] * rate),
        "sample_rate": rate,
        "background": background,
        "events": events,
        "format": "wav24",
        "level": "lufs",
    }
    if (reverb := settings.get("reverb")) is not None:  # 0 is SoX's least, which is not dry
        check_step("scaper_reverb", reverb, {})
        fields["channel"] = [Step("scaper_reverb", reverb)]
    flags = (bool(settings.get(key)) for key in ("peak_normalization", "fix_clipping"))
    return ScaperScene(checked(fields, path), *flags)


def with_gains(described: ScaperScene) -> Scene:
    """Scaper works out the normalisation again when it renders, and does so before the reverb."""
    scene = _balanced(described.scene)
    lowered = unclipped(scene)
    is_normalised = described.normalises or (described.fixes_clipping and lowered.gain < 1)
    return normalised(scene) if is_normalised else lowered


def _balanced(scene: Scene) -> Scene:
    """gain = ref_db + snr - LUFS, measured before the fades. A short background repeats."""
    import pyloudnorm  # Scaper's own meter, so that the gains are Scaper's to the last digit

    rate = scene.sample_rate
    meter = pyloudnorm.Meter(rate)

    def with_gain(placement: Placement, audio: Audio) -> Placement:
        audio = long_enough_for_loudness(audio.astype(float), rate)
        lufs = max(float(meter.integrated_loudness(audio)), _LOWEST_LUFS)
        return placement._replace(gain=to_amplitude((placement.level or 0) - lufs))

    background = []
    for piece in scene.background:
        sound = piece.sound
        repeats = int(scene.duration // audio_info(sound.source.path).duration) + 1
        piece = with_gain(
            piece, np.tile(read_sound(sound, rate), repeats)[: sound.start + scene.length]
        )
        onsets = range(0, min(scene.length, repeats * sound.length), sound.length)
        background += [piece._replace(onset=onset) for onset in onsets]
    events = [
        with_gain(e, event_audio(e.sound, e.effects._replace(fade_in=0, fade_out=0), rate))
        for e in scene.events
    ]
    return scene._replace(background=tuple(background), events=tuple(events))
