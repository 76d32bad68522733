"""Sentences on what a study was made of, and on how it was scored."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from ...common.errors import counted
from ...common.measures import TRADEOFF_METRICS
from ...common.scene_settings import SCENE_KEYS
from ..comparison import Comparison
from ..factors import Factor, describe, unit
from .false_alarms import goal_sentences
from .wording import factor_gloss, factor_name, joined

_FIXED_KEYS = [key.name for key in SCENE_KEYS if key.in_methods]
_LEVEL_RULES = {
    "rms": "as a ratio of RMS levels",
    "lufs": "as a difference in loudness (LUFS)",
    "challenge": "by the rule of the DCASE 2016 scenes",
}


def material(comparison: Comparison) -> Iterator[str]:
    scores, info = comparison.scores, comparison.run.info
    recipe = info.recipe
    given = [(recipe.duration, " of {:g} s"), (recipe.sample_rate, " at {:g} Hz")]
    details = "".join(form.format(value) for value, form in given if isinstance(value, int | float))
    if scores.subject.name != "scene":
        details += f" from {counted(len(scores.subject), scores.subject.name)}"
    if recipe.seed is not None:
        details += f" (seed {recipe.seed})"
    yield (
        f"We evaluated {counted(len(scores.systems), 'system')} on "
        f"{counted(len(scores.scene), 'scene')}{details}."
    )
    if scores.repeat:
        yield f"They came from {len(scores.repeat)} repeats{what_is_drawn(comparison)}."
    elif scores.has_seeds:
        yield (
            f"Each system was trained with up to {comparison.repeat_count} seeds, and every model "
            "was tested on the same scenes."
        )
    if varied := [_levels(comparison, factor) for factor in scores.factors.values()]:
        yield f"The scenes varied in {joined(varied)}."
    if info.test and info.training:
        yield from _simulation(comparison)
        classes = f"{len(info.labels)} classes" if len(info.labels) > 1 else "one class"
        test = "The first repeat's test" if scores.repeat else "The test"
        yield f"{test} had {counted(info.test.sounds, 'sound')} of {classes} to draw on,"
        yield f"and training {info.training.sounds:,} others."
        if info.test.sounds_in_use not in (None, info.test.sounds):
            yield f"Its scenes held {info.test.sounds_in_use:,} of their {info.test.sounds:,}."
        yield from backgrounds(comparison)
        yield from seen_in_training(comparison)
    if isinstance((recipe.model_extra or {}).get("sounds"), dict) and info.test:
        yield "The sounds were cut from annotated recordings, and their ambience was removed."
    if real := comparison.real:
        tested = counted(len(real.scores.of_repeat(0).scene), "real recording")
        yield f"Each trained system was also tested on {tested} that it had not met."
    if info.synthetic:
        yield f"The {joined(info.synthetic)} were synthesised."
    yield from _thresholds(comparison)
    for name, sweep in info.sweeps.items():
        if name in scores.systems:
            values = joined(list(map(str, sweep.values.values())))
            yield f"The {sweep.setting} of {name} was chosen on development scenes from {values}."


def _thresholds(comparison: Comparison) -> Iterator[str]:
    info = comparison.run.info
    with_scores = [name for name in comparison.scores.systems if info.decoders_of(name)]
    tuned = [name for name in with_scores if name not in info.given_thresholds]
    if tuned and info.training:
        yield (
            f"The thresholds and smoothing of {joined(tuned)} were tuned on development scenes, "
            "made of the training material alone."
        )
    if given := [name for name in with_scores if name in info.given_thresholds]:
        yield f"The thresholds of {joined(given)} were fixed beforehand."


def what_is_drawn(comparison: Comparison) -> str:
    """What each repeat has of its own, as far as the run says."""
    info = comparison.run.info
    if not info.test:
        return ""
    is_given = {"test_sounds", "split_file"} & (info.recipe.model_extra or {}).keys()
    split = "the given split of the sounds" if is_given else "a new split of the sounds"
    return f", each time with {split}, new scenes and a new training seed"


def backgrounds(comparison: Comparison) -> Iterator[str]:
    training, test = comparison.run.info.training, comparison.run.info.test
    if not (training and test and test.backgrounds):
        return
    known, new = (joined(side.backgrounds, most=5) for side in (training, test))
    given_apart = "test_backgrounds" in (comparison.run.info.recipe.model_extra or {})
    drawn = {tuple(repeat.test_backgrounds) for repeat in comparison.run.info.repeats}
    if training.backgrounds == test.backgrounds and not given_apart:
        yield f"Training and test had different parts of the same backgrounds ({new})."
    elif len(drawn) > 1:
        every = joined(sorted({name for names in drawn for name in names}), most=5)
        yield (
            "In each repeat, the backgrounds of the test were not those of training. Over all "
            f"repeats, the test had {every}."
        )
    else:
        yield f"The backgrounds of the test ({new}) were not those of training ({known})."


def seen_in_training(comparison: Comparison) -> Iterator[str]:
    levels = comparison.run.info.levels
    same = [name for name, own in levels.items() if set(own.training) == set(own.test)]
    if same:
        yield f"Training saw every level of {joined(list(map(factor_name, same)))}."
    for name, own in levels.items():
        if name not in same:
            seen = joined(own.training) + unit(name, own.training) if own.training else "no level"
            only = "only " if set(own.training) < set(own.test) else ""
            yield f"Of {factor_name(name)}, training saw {only}{seen}."


def scored_classes(comparison: Comparison) -> Iterator[str]:
    if classes := comparison.run.info.recipe.scored_classes:
        yield f"Only {joined(classes)} {'were' if len(classes) > 1 else 'was'} scored."


def scoring(comparison: Comparison) -> Iterator[str]:
    metric, rules = comparison.metric, comparison.run.tolerances
    how = "pooled over all scenes" if comparison.is_pooled else "computed for each scene"
    title = f"{metric.title} ({metric.name})" if metric.kind else metric.title
    yield f"The metric was the {title}, {how}."
    yield from scored_classes(comparison)
    yield from goal_sentences(comparison)
    kind = "intersection" if metric.name in TRADEOFF_METRICS else metric.kind
    if not (rules and kind):
        return
    collar = f"Onsets were matched within a collar of {rules.collar:g} s"
    yield {
        "onset": f"{collar}.",
        "event": f"{collar}, and offsets within that or {100 * rules.offset_ratio:g} % of the "
        "event's length, whichever was more.",
        "segment": f"Segments lasted {rules.segment:g} s.",
        "intersection": f"The criteria were DTC {rules.dtc:g} and GTC {rules.gtc:g}.",
    }[kind]
    if rules.convention != "exact":
        yield f"Scores followed the conventions of {rules.convention}."


def _levels(comparison: Comparison, factor: Factor) -> str:
    def listed(levels: list[str]) -> str:
        return ", ".join(levels) + unit(factor.name, levels)

    name = comparison.designs and comparison.designs.nested.get(factor.name)
    if not name:
        return factor_gloss(factor.name, listed(factor.levels))
    outer = comparison.scores.factors[name]
    parts = (
        f"{listed(factor.at(outer.among([level])).levels)} at {describe(name, level)}"
        for level in outer.levels
    )
    return factor_gloss(factor.name, *parts)


def _simulation(comparison: Comparison) -> Iterator[str]:
    recipe = comparison.run.info.recipe
    keys = recipe.model_extra or {}
    varying = {
        *comparison.scores.factors,
        *_changed_alone(comparison),
        *(key for track in recipe.tracks for key in track),
    }
    fixed = [key for key in _FIXED_KEYS if key in keys and key not in varying]
    if fixed:
        yield f"All had {joined([_setting(key, keys[key]) for key in fixed])}."
    if comparison.run.info.conditions:
        yield "Each condition changed one factor, and left the others as in the clean one."
    if "distance" in keys and isinstance(air := keys.get("air"), dict):
        yield (
            f"Events had their EBR at {keys.get('reference_distance')} m, and lost level by "
            f"spherical spreading and by air absorption (ISO 9613-1, at "
            f"{air.get('temperature')} °C and {air.get('humidity')} % humidity)."
        )
    if distractors := keys.get("distractors"):
        kinds = joined(distractors.get("classes") or ["another library"])
        yield f"Sounds of {kinds} were mixed in as distractors, and left out of the reference."
    if recipe.level in _LEVEL_RULES:
        band = ", in the band from {:g} to {:g} Hz".format(*recipe.band) if recipe.band else ""
        yield f"The EBR was set for each event {_LEVEL_RULES[recipe.level]}{band}."


def _changed_alone(comparison: Comparison) -> list[str]:
    info = comparison.run.info
    return [name for name, own in info.levels.items() if info.conditions and len(own.test) > 1]


def _setting(key: str, value: Any) -> str:
    """A constant, or a distribution as a recipe has it."""

    def words(value: Any) -> str:
        if isinstance(value, dict) and "steps" in value:  # a channel
            return str(value.get("name"))
        if isinstance(value, dict):
            return ", ".join(f"{name}({words(each)})" for name, each in value.items())
        if isinstance(value, list):
            return ", ".join(map(words, value))
        return PureWindowsPath(str(value)).name  # it knows both kinds of slash

    return describe(key, words(value))
