"""clap: detection from a description in words, with no examples.

CLAP describes ten seconds as a whole, and even its steps of 0.3 s each carry the sounds of all ten.
So it is not asked when a sound occurs. It names each piece that stands out of the background.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_closing

from ...common.audio import resample
from ...common.errors import SedbenchError
from ...common.units import Audio, Seconds
from ..frame_scores import FrameScores
from ..training import Training
from .background import presence
from .base import Model, Weights
from .encoders import model_inputs, pretrained, settled, transformers
from .features import Features, band_power
from .networks import Tensor, best_device, has_bfloat16, torch

_HOP: Seconds = 0.02
_LEAST_PRESENCE = 0.25
_LONGEST_PAUSE, _SHORTEST_PIECE, _LONGEST_PIECE = 0.3, 0.08, 3
_CONTEXT = 5
"""Frames on each side of a piece."""
_LEVEL = 0.05
_TEMPLATE = "the sound of {}"
_NOTHING = "background noise", "silence", "room tone", "a steady hum"


@dataclass(kw_only=True)
class Clap(Model):
    """Each piece is shared out among the classes' prompts and a few that describe no event."""

    prompts: dict[str, str] = field(default_factory=dict)
    """What each class sounds like. With none, the names of the study's classes serve."""
    model: str = "laion/clap-htsat-fused"

    memorises: ClassVar[bool] = False
    chunk_seconds: ClassVar[Seconds] = 120

    def __post_init__(self) -> None:
        self.model, self.labels = settled(self.model), list(self.prompts)
        if not all(isinstance(text, str) and text.strip() for text in self.prompts.values()):
            raise SedbenchError('prompts takes a text for each class: { dog = "a dog barking" }')

    @property
    def needs_fit(self) -> bool:
        return not self.prompts

    @property
    def device(self) -> str:
        return best_device().type

    def learn(self, training: Training) -> Weights:
        """It takes only the names of the classes."""
        return {}

    def detect(self, audio: Audio, sample_rate: int) -> FrameScores:
        rate = self._processor.feature_extractor.sampling_rate
        audio, hop = resample(audio, sample_rate, rate), round(_HOP * rate)
        standing_out = presence(band_power(audio, rate, hop=_HOP))[:, 0]
        scores = np.zeros((len(standing_out), len(self.labels)), np.float32)
        for first, stop in _pieces(standing_out > _LEAST_PRESENCE):
            piece = audio[max(0, first - _CONTEXT) * hop : (stop + _CONTEXT) * hop]
            scores[first:stop] = self._shares(piece)[: len(self.labels)]
        return FrameScores(scores, hop / rate, self.labels)

    @torch.no_grad()
    def _shares(self, piece: Audio) -> Features:
        piece = piece * np.float32(_LEVEL / (piece.std() + 1e-9))
        network, device = self._network, best_device()
        inputs = model_inputs(self._processor.feature_extractor, piece).to(device)
        with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
            pooled = network.audio_model(**inputs).pooler_output
        sound = torch.nn.functional.normalize(network.audio_projection(pooled.float()))[0]
        return (self._texts @ sound * network.logit_scale_a.exp()).softmax(dim=0).cpu().numpy()

    @cached_property
    def _texts(self) -> Tensor:
        names = (_TEMPLATE.format(label.replace("_", " ")) for label in self.labels)
        texts = [*(self.prompts.values() or names), *_NOTHING]
        tokens = self._processor.tokenizer(
            texts, padding=True, truncation=True, return_tensors="pt"
        )
        pooled = self._network.text_model(**tokens.to(self.device)).pooler_output
        return torch.nn.functional.normalize(self._network.text_projection(pooled))

    @cached_property
    def _network(self) -> Any:
        return pretrained(transformers.ClapModel, self.model).eval().to(self.device)

    @cached_property
    def _processor(self) -> Any:
        return pretrained(transformers.ClapProcessor, self.model)


def _pieces(is_active: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """The frames of each stretch of sound. Short pauses are bridged, and a long one is divided."""
    closed = binary_closing(is_active, np.ones(round(_LONGEST_PAUSE / _HOP)))
    bridged = np.logical_or(is_active, closed)
    edges = np.flatnonzero(np.diff(bridged, prepend=False, append=False)).reshape(-1, 2)
    for first, stop in edges.tolist():
        if (seconds := (stop - first) * _HOP) >= _SHORTEST_PIECE:
            bounds = np.linspace(first, stop, 1 + math.ceil(seconds / _LONGEST_PIECE))
            yield from pairwise(bounds.round().astype(int).tolist())
