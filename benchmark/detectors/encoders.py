"""Frozen audio encoders from Hugging Face, as a vector for each frame."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...common.audio import resample
from ...common.errors import SedbenchError
from ...common.units import Audio, Seconds
from .catalogue import NEEDS_TRANSFORMERS
from .features import Features, frames
from .networks import Tensor, best_device, has_bfloat16, torch
from .sharing import shared

try:
    import transformers
except ImportError:
    raise SedbenchError(NEEDS_TRANSFORMERS) from None

HOP: Seconds = 0.04
_USUAL_WINDOW = 10
_MARGIN = 0.4
"""Seconds at each end of a window that only give context."""
_POOLED_WINDOW, _POOLED_HOP = 1, 0.24
_BACKGROUND_LEVEL = 0.01


def pretrained(kind: Any, model: str) -> Any:
    """A part of a model, by its name on the hub or its folder. None of its own code is run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise SedbenchError(f"cannot load the model '{model}': {error}") from None


def settled(model: str) -> str:
    """A folder by its full path, so that a saved model finds it from anywhere."""
    path = Path(model).expanduser()
    return str(path.absolute()) if path.is_dir() else model


@shared
def encoded(audio: Audio, sample_rate: int, model: str, layers: tuple[int, ...]) -> Features:
    """[frames, features], every HOP: the hidden states after these layers, side by side."""
    encoder = _encoder(model, layers)
    audio = resample(audio, sample_rate, encoder.rate)
    # Scenes differ in level by tens of decibels, and encoders were trained on usual levels.
    levels = frames(audio, encoder.rate // 10, encoder.rate // 10).std(axis=1)
    usual = max(float(np.median(levels)), float(levels.max()) / 100, 1e-9)
    return encoder.frames(audio * np.float32(_BACKGROUND_LEVEL / usual)).astype(np.float16)


class _Encoder:
    def __init__(self, model: str, layers: tuple[int, ...]) -> None:
        self._extractor = pretrained(transformers.AutoFeatureExtractor, model)
        whole = pretrained(transformers.AutoModel, model)
        self._layers, self._device = layers, best_device()
        network = whole.get_encoder() if whole.config.is_encoder_decoder else whole
        self._network = getattr(network, "audio_model", network).eval().to(self._device)
        self.rate: int = self._extractor.sampling_rate
        self._drop_later_layers()
        short, long = (self._states(self._noise(seconds)) for seconds in (1, 2))
        self._has_frames = len(long) > len(short) or hasattr(self._extractor, "chunk_length")
        self._has_frames &= not hasattr(whole, "audio_model")
        self._window = getattr(self._extractor, "chunk_length", _USUAL_WINDOW)

    def frames(self, audio: Audio) -> Features:
        count = max(1, int(np.ceil(len(audio) / self.rate / HOP - 1e-9)))
        return (self._by_frame if self._has_frames else self._by_window)(audio, count)

    def _by_frame(self, audio: Audio, count: int) -> Features:
        """For encoders such as Whisper and wav2vec 2.0, whose states follow time."""
        length, margin = round(self._window / HOP), round(_MARGIN / HOP)
        step, hop = length - 2 * margin, round(HOP * self.rate)
        padded = np.pad(audio, (margin * hop, length * hop), "symmetric")
        windows = (padded[i * hop : (i + length) * hop] for i in range(0, count, step))
        parts = [(self._on_grid(w) - self._of_position)[margin:-margin] for w in windows]
        return np.concatenate(parts)[:count]

    def _by_window(self, audio: Audio, count: int) -> Features:
        """For encoders such as AST and CLAP, which see patches. Each window is averaged."""
        windows = frames(audio, _POOLED_WINDOW * self.rate, round(_POOLED_HOP * self.rate))
        means = np.array([self._states(window.copy()).mean(dim=0).numpy() for window in windows])
        return means.repeat(round(_POOLED_HOP / HOP), axis=0)[:count]

    @cached_property
    def _of_position(self) -> Features:
        """What the states hold for steady noise. In late layers, this outweighs any sound."""
        if not hasattr(self._extractor, "chunk_length"):
            return np.zeros(1, np.float32)
        return np.mean([self._on_grid(self._noise(self._window, seed)) for seed in range(4)], 0)

    def _on_grid(self, window: Audio) -> Features:
        states, length = self._states(window).T[None], round(self._window / HOP)
        return torch.nn.functional.adaptive_avg_pool1d(states, length)[0].T.numpy()

    def _states(self, audio: Audio) -> Tensor:
        """[tokens, features]"""
        inputs = self._extractor(audio, sampling_rate=self.rate, return_tensors="pt")
        device = self._device
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
            states = self._network(**inputs.to(device), output_hidden_states=True).hidden_states
        if max(self._layers) >= len(states):
            raise SedbenchError(f"layers: this encoder has the layers 0 to {len(states) - 1}")
        chosen = [states[layer][0].float().cpu() for layer in self._layers]
        # The maps of a Swin transformer are [features, height, width], and shrink with depth.
        chosen = [each.flatten(1).mean(dim=1)[None] if each.ndim == 3 else each for each in chosen]
        return torch.cat(chosen, dim=1)

    def _drop_later_layers(self) -> None:
        holder = getattr(self._network, "encoder", self._network)
        if isinstance(layers := getattr(holder, "layers", None), torch.nn.ModuleList):
            holder.layers = layers[: max(1, *self._layers)]

    def _noise(self, seconds: int, seed: int = 0) -> Audio:
        noise = np.random.default_rng(seed).standard_normal(seconds * self.rate, np.float32)
        return noise * np.float32(_BACKGROUND_LEVEL)


_encoder = cache(_Encoder)
