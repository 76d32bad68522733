"""From a scene to its samples, a block at a time.

The background and each event are rounded to the format's steps before they are added. So the
stems add up to the mix before its channel, and the mix is the same with or without them.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...common.audio import ENCODINGS
from ...common.units import Audio, Samples
from ..channel.steps import through_channel
from ..library.source_audio import read_sound
from ..scene import Placement, Scene, Sound
from .effects import event_audio, faded

# Small enough to stay in the processor's cache from mixing to writing.
_BLOCK: Samples = 1 << 16


class Background:
    """The sum of a scene's background pieces, before the scene's gain."""

    def __init__(
        self, pieces: Sequence[Placement], read: Callable[[Sound, Samples, Samples], Audio]
    ) -> None:
        """`read` gives a sound from one of its samples to another."""
        self._pieces, self._read = pieces, read
        self._onsets = np.array([piece.onset for piece in pieces])
        self._offsets = np.array([piece.offset for piece in pieces])

    def between(self, start: Samples, stop: Samples) -> Audio:
        """The result may be read-only."""
        parts = []
        for index in ((self._onsets < stop) & (self._offsets > start)).nonzero()[0].tolist():
            piece = self._pieces[index]
            sound, onset, gain = piece.sound, piece.onset, piece.gain
            first, last = max(0, start - onset), min(sound.length, stop - onset)
            audio = faded(self._read(sound, first, last), first, sound.length, piece.effects)
            parts.append((onset + first - start, audio if gain == 1 else audio * gain))
        if len(parts) == 1 and len(parts[0][1]) == stop - start:
            return parts[0][1]
        total = np.zeros(stop - start, np.float32)
        for position, audio in parts:
            total[position : position + len(audio)] += audio
        return total


class Mixer:
    """Gives the values that a scene's file stores: whole numbers, unless its format is float."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._encoding = ENCODINGS[scene.format]
        self._scale = scene.gain * self._encoding.full_scale
        self._background = Background(scene.background, self._read)

    def event(self, event: Placement) -> Audio:
        audio = event_audio(event.sound, event.effects, self.scene.sample_rate)
        return self._stored(audio[: self.scene.length - event.onset], self._scale * event.gain)

    def background_blocks(self) -> Iterator[Audio]:
        """The blocks share one buffer: each is valid until the next is asked for."""
        buffer = np.empty(_BLOCK, np.float32)
        for start, stop in _block_bounds(self.scene.length):
            audio = self._background.between(start, stop)
            yield self._stored(audio, self._scale, buffer[: stop - start])

    def blocks(self) -> Iterator[Audio]:
        """The finished scene. A channel needs all of it at once."""
        scene, scale = self.scene, self._encoding.full_scale
        if not scene.channel:
            return self.clean_blocks()
        clean = self._whole(self.clean_blocks())
        values = self._stored(
            through_channel(clean, scene.sample_rate, scene.channel, scene.seed), scale
        )
        highest = scale if self._encoding.is_float else scale - 1
        return iter([values.clip(-scale, highest, out=values)])

    def clean_blocks(self) -> Iterator[Audio]:
        """The mix before its channel, in one buffer as `background_blocks` gives it."""
        waiting = sorted(self.scene.foreground, key=lambda event: event.onset)[::-1]
        sounding: list[tuple[Samples, Audio]] = []
        for (start, stop), block in zip(_block_bounds(self.scene.length), self.background_blocks()):
            while waiting and waiting[-1].onset < stop:
                sounding.append((waiting[-1].onset, self.event(waiting.pop())))
            for onset, audio in sounding:
                part = audio[max(0, start - onset) : stop - onset]
                block[max(0, onset - start) :][: len(part)] += part
            sounding = [(onset, audio) for onset, audio in sounding if onset + len(audio) > stop]
            yield block

    def audio(self) -> Audio:
        """The whole mix, as reading its file would give it."""
        return self._whole(self.blocks())

    def _whole(self, blocks: Iterator[Audio]) -> Audio:
        audio, start = np.empty(self.scene.length, np.float32), 0
        for block in blocks:
            np.multiply(block, 1 / self._encoding.full_scale, out=audio[start : start + len(block)])
            start += len(block)
        return audio

    def _read(self, sound: Sound, first: Samples, last: Samples) -> Audio:
        return read_sound(sound, self.scene.sample_rate, first, last)

    def _stored(self, audio: Audio, scale: float, out: Audio | None = None) -> Audio:
        values = np.multiply(audio, scale, out=out)
        return values if self._encoding.is_float else np.rint(values, out=values)


def _block_bounds(length: Samples) -> Iterator[tuple[Samples, Samples]]:
    return ((start, min(start + _BLOCK, length)) for start in range(0, length, _BLOCK))
