"""clap: detection from a description in words, with no examples."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ...common.audio import resample
from ...common.errors import SedbenchError
from ...common.units import Audio, Seconds
from ..frame_scores import FrameScores
from ..training import Training
from .base import Model, Weights
from .encoders import pretrained, settled, transformers
from .networks import Tensor, best_device, torch

_WINDOW = 10
_STEPS_PER_WINDOW = 32
_LEVEL = 0.05
_TEMPLATE = "the sound of {}"
_NOTHING = "background noise", "silence", "room tone", "a steady hum"


@dataclass(kw_only=True)
class Clap(Model):
    """Each moment is shared out among the classes' prompts and a few that describe no event."""

    prompts: dict[str, str] = field(default_factory=dict)
    """What each class sounds like. With none, the names of the study's classes serve."""
    model: str = "laion/clap-htsat-fused"

    memorises: ClassVar[bool] = False
    chunk_seconds: ClassVar[Seconds] = 110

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
        rate, hop = self._processor.feature_extractor.sampling_rate, _WINDOW / _STEPS_PER_WINDOW
        audio = resample(audio, sample_rate, rate)
        steps = max(1, int(np.ceil(len(audio) / rate / hop - 1e-9)))
        padded = np.pad(audio, (0, -len(audio) % (_WINDOW * rate)), "symmetric")
        windows = padded.reshape(-1, _WINDOW * rate)
        scores = torch.cat([self._scores(window, rate) for window in windows])
        return FrameScores(scores[:steps, : len(self.labels)].cpu().numpy(), hop, self.labels)

    @torch.no_grad()
    def _scores(self, window: Audio, rate: int) -> Tensor:
        """CLAP averages over time before it projects. Here, each step is projected by itself."""
        window = window * np.float32(_LEVEL / (window.std() + 1e-9))
        extractor, network = self._processor.feature_extractor, self._network
        inputs = extractor(window, sampling_rate=rate, return_tensors="pt").to(self.device)
        inputs["is_longer"][:] = False  # the extractor marks one clip of each batch at random
        steps = network.audio_model(**inputs).last_hidden_state[0].mean(dim=1).T
        sounds = torch.nn.functional.normalize(network.audio_projection(steps))
        return (sounds @ self._texts.T * network.logit_scale_a.exp()).softmax(dim=1)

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
