"""The layouts of a split, each with a scene for every level of the paired factors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from ...common.audio import check_size
from ...common.errors import SedbenchError
from ...common.files import digest
from ...common.limits import CHANNEL_SECONDS, SCENES, check_limit
from ...common.units import Samples, to_samples
from ..library.backgrounds import Background, fill, find_background
from ..library.materials import Side
from ..library.sounds import by_class
from ..recipe.design import Condition, Design, Settings, level_name
from ..recipe.settings import sorted_levels
from ..scene import Placement, Scene, Source
from .cues import CueDraw
from .event_draw import CrowdedError, EventDraw, raise_most_crowded
from .placements import DistractorDraw, placement_of

_LOOP_CROSSFADE = 0.5
_REPLICATIONS_OF_THE_PAPER = 3
_CROWDED_LAYOUTS_TO_COMPARE = 50


@dataclass(frozen=True)
class Layout:
    name: str
    scenes: list[Scene]
    """Their gains are not yet set."""
    rows: list[dict[str, Any]]
    """What scenes.csv says of each scene, as far as it is known before rendering."""


class Split:
    """Draws any layout by its number. Each has a seed of its own, made of what defines it."""

    def __init__(self, name: str, side: Side, replications: int | None = None) -> None:
        self.name, self.side, self.recipe = name, side, side.recipe
        self.replications = self.recipe.replications[name] if replications is None else replications
        self.design = Design(self.recipe, list(side.models))
        self._library, self._distractors = by_class(side.sounds), by_class(side.distractors)
        if not self._library:
            share = self.recipe.test_share
            raise SedbenchError(f"test_share = {share:g} leaves '{name}' no sounds.")
        conditions = self.design.layout_conditions
        self.versions = [self.design.versions(condition) for condition in conditions]
        names = [self.design.scene_name(name, 1, condition) for condition in conditions]
        self._ranks = np.argsort(np.argsort(names)).tolist()
        """Each condition's place in an order that does not depend on how levels were typed."""
        self.scene_count = self.replications * sum(map(len, self.versions))

    def __len__(self) -> int:
        return self.replications * len(self.versions)

    def __iter__(self) -> Iterator[Layout]:
        return map(self.layout, range(len(self)))

    def checked(self) -> Iterator[Layout]:
        """The layouts, and then an error if some of them do not fit."""
        check_limit(f"Scenes in '{self.name}'", self.scene_count, SCENES)
        errors: list[CrowdedError] = []
        for index in range(len(self)):
            try:
                yield self.layout(index)
            except CrowdedError as error:
                errors.append(error)
                if len(errors) == _CROWDED_LAYOUTS_TO_COMPARE:
                    break
        raise_most_crowded(errors)

    def layout(self, index: int, wanted: Sequence[int] | None = None) -> Layout:
        """Draw a layout, with all its versions or only with those at the `wanted` places."""
        recipe, design = self.recipe, self.design
        cell = index % len(self.versions)
        replication = index // len(self.versions) + 1
        condition, versions = design.layout_conditions[cell], self.versions[cell]
        name = design.scene_name(self.name, replication, condition)
        key = f"{recipe.seed} {name}"
        draw = EventDraw(CueDraw(recipe, design, self._library, versions[0], name, key))
        check_size(draw.length, recipe.format, name)
        model = self.side.models.get(condition.get("model", ""))
        events = sorted(draw.events(model), key=lambda event: event.onset)
        distractors = DistractorDraw(
            self._distractors,
            design.scene,
            key,
            events,
            len(self._library),
            (draw.length, recipe.sample_rate),
            keeps_apart=draw.polyphony == 1,
        )
        turn = self._turn(cell, replication)
        changes = {
            "measured_moved": sum(e.cue.onset not in (None, e.onset) for e in events),
            "measured_cut": sum(event.is_squeezed for event in events),
        }
        layout = Layout(name, [], [])
        for version in versions if wanted is None else (versions[place] for place in wanted):
            random = Random(f"{key} rendering")
            reverb = self._reverb(version, random)
            background = self._background(version, turn, random)
            channel = self.side.channels.get(str(design.scene["channel"].at(version)(0)), ())
            if channel:
                check_limit(f"{name}: seconds with a channel", draw.duration, CHANNEL_SECONDS)
            scene = Scene(
                name=design.scene_name(self.name, replication, version),
                length=draw.length,
                sample_rate=recipe.sample_rate,
                background=tuple(self._pieces(background, version, key, draw.length)),
                events=tuple(placement_of(e, version, reverb, recipe, draw.length) for e in events),
                format=recipe.format,
                level=recipe.level,
                band=recipe.band,
                distractors=distractors.placements(version, reverb),
                channel=channel,
                seed=int(digest(key)[:8], 16) if channel else 0,
            )
            row = {"scene": scene.name, "layout": name}
            row |= {factor: level_name(level) for factor, level in condition.items()}
            row |= {"replication": replication}
            row |= {factor: level_name(version[factor]) for factor in design.paired_names}
            if isinstance(ebr := recipe.setting("ebr"), dict) and "ebr" not in version:
                row["ebr"] = level_name(ebr)
            row |= {"measured_background": background.name if background else ""}
            layout.scenes.append(scene)
            layout.rows.append(row | changes)
        return layout

    def _turn(self, cell: int, replication: int) -> int:
        """The layout's place in the rotation of backgrounds.

        A test condition takes backgrounds that follow each other, and so hears as many different
        ones as it can. Where it starts goes by its levels' values, so that new levels and further
        replications leave it alone. The paper's 18 test layouts get 18 turns in a row.
        """
        if self.name != "test":
            count = len(self.versions)
            return (replication - 1) * count + (self._ranks[cell] + replication) % count
        start, condition = 0, self.design.layout_conditions[cell]
        for factor in self.design.layout_factors:
            level = condition[factor.name]
            if level in ("mono", "poly"):
                start += level == "poly"
            elif isinstance(level, int):
                start += level
            else:
                start += sorted_levels(factor.levels(condition)).index(level)
        step = replication - 1
        if step < _REPLICATIONS_OF_THE_PAPER:  # so that one replication hears several, too
            step = (step + start) % _REPLICATIONS_OF_THE_PAPER
        return _REPLICATIONS_OF_THE_PAPER * start + step

    def _background(self, version: Condition, turn: int, random: Random) -> Background | None:
        backgrounds = self.side.backgrounds
        name = self.design.scene["background"].at(version)(random.random())
        if name is not None:
            return find_background(backgrounds, name)
        return backgrounds[turn % len(backgrounds)] if backgrounds else None

    def _reverb(self, version: Condition, random: Random) -> float | Source:
        """Draw one room for the whole scene."""
        reverb, pick = self.design.scene["reverb"].at(version)(random.random()), random.random()
        if responses := self.side.rooms.get(reverb):
            return responses[int(pick * len(responses))]
        return 0.0 if reverb in (None, "none") else float(reverb)

    def _pieces(
        self, background: Background | None, version: Condition, key: str, length: Samples
    ) -> Iterator[Placement]:
        if background:
            crossfade = self._samples(_LOOP_CROSSFADE)
            yield from fill(background.stretches, (0, length), crossfade, Random(f"{key} loop"))
        for number, settings in enumerate(self.design.textures):
            random = Random(f"{key} texture {number}")
            yield from self._texture(number, settings, version, length, random)

    def _texture(
        self, number: int, settings: Settings, version: Condition, length: Samples, random: Random
    ) -> list[Placement]:
        drawn = {key: setting.at(version)(random.random()) for key, setting in settings.items()}
        start, crossfade = self._samples(drawn["start"]), self._samples(drawn["crossfade"])
        end = length if drawn["end"] is None else self._samples(drawn["end"])
        if not start < end <= length:
            raise SedbenchError(f"Texture {number + 1}: start and end must lie within the scene.")
        pieces = fill(self.side.textures[number], (start, end), crossfade, random, drawn["level"])
        # A texture that starts or ends within the scene does so without a click.
        for index, side, is_inside in (0, "fade_in", start > 0), (-1, "fade_out", end < length):
            if is_inside:
                piece = pieces[index]
                fade = {side: min(crossfade, piece.sound.length // 2)}
                pieces[index] = piece._replace(effects=piece.effects._replace(**fade))
        return pieces

    def _samples(self, seconds: float) -> Samples:
        return to_samples(seconds, self.recipe.sample_rate)
