"""What a run will cost, before it is made."""

import math
from collections.abc import Iterator, Mapping

from ..benchmark.detectors.catalogue import BUNDLED
from ..benchmark.detectors.playback import Playback
from ..benchmark.material import SimulatedMaterial
from ..common.errors import counted, listing
from ..common.runtime.progress import rough_time
from ..simulator.render.scene_sets import SceneSet
from .simulated_study import Study


def cost_of(study: Study, scene_sets: Mapping[str, SceneSet]) -> Iterator[str]:
    """Sentences on disk and time. Times are rough, since they were measured on another machine."""
    recipe, test = study.recipe, study.split("test")
    material = SimulatedMaterial(study.materials.training)
    simulated = test.scene_count * recipe.setting("duration")
    real = sum(recording.duration for recording in study.materials.test.recordings)
    size = recipe.repeats * sum(each.missing_bytes for each in scene_sets.values())
    beside = f" and {rough_time(real)} of real recordings" if real else ""
    yield (
        f"Each of {counted(recipe.repeats, 'repeat')} tests on {rough_time(simulated)} of "
        f"simulated scenes{beside}. The scenes take {math.ceil(size / 1e6):,} MB of disk."
    )
    heard = simulated + real + sum(clip.duration for clip, _ in material.development())
    heard *= Playback.fitting(material.training()).slowdown

    def time_of(name: str) -> str:
        entry = BUNDLED[name]
        return rough_time(recipe.repeats * (entry.training_seconds + heard / entry.times_real_time))

    own = [system.spec for system in recipe.detectors if system.spec in BUNDLED]
    times = listing(f"{time_of(name)} for {name}" for name in own)
    yield f"On one core, expect about {times}. Adding sednet would take {time_of('sednet')} more."
