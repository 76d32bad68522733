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
_AST_HOP: Seconds = 0.01
_BACKGROUND_LEVEL = 0.01


def pretrained(kind: Any, model: str) -> Any:
    """A part of a model, by its name on the hub or its folder. None of its own code is run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise SedbenchError(f"cannot load the model '{model}': {error}") from None


def model_inputs(extractor: Any, audio: Audio) -> Any:
    inputs = extractor(audio, sampling_rate=extractor.sampling_rate, return_tensors="pt")
    if "is_longer" in inputs:  # CLAP's extractor marks one clip of each batch at random
        inputs["is_longer"][:] = False
    return inputs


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
        self._extractor = extractor = pretrained(transformers.AutoFeatureExtractor, model)
        whole = pretrained(transformers.AutoModel, model)
        self._layers, self._device = layers, best_device()
        network = whole.get_encoder() if whole.config.is_encoder_decoder else whole
        self._network = getattr(network, "audio_model", network).eval().to(self._device)
        self._drop_later_layers()
        self.rate: int = extractor.sampling_rate
        self._is_ast = hasattr(whole.config, "frequency_stride")
        self._fixed_window: Seconds | None = (
            extractor.max_length * _AST_HOP
            if self._is_ast
            else getattr(extractor, "chunk_length", None)
            or getattr(extractor, "max_length_s", None)
        )
        self._length = round((self._fixed_window or _USUAL_WINDOW) / HOP)
        """The frames of one window."""

    def frames(self, audio: Audio) -> Features:
        count = max(1, int(np.ceil(len(audio) / self.rate / HOP - 1e-9)))
        length, margin = self._length, min(round(_MARGIN / HOP), self._length // 4)
        step, hop = length - 2 * margin, round(HOP * self.rate)
        padded = np.pad(audio, (margin * hop, length * hop), "symmetric")
        windows = (padded[i * hop : (i + length) * hop] for i in range(0, count, step))
        parts = [(self._states(w) - self._of_position)[margin:-margin] for w in windows]
        return np.concatenate(parts)[:count]

    @cached_property
    def _of_position(self) -> Features:
        """The states for steady noise.

        They encode position, which outweighs sound in late layers.
        """
        if not self._fixed_window:
            return np.zeros(1, np.float32)
        size = self._length * round(HOP * self.rate)
        noises = (np.random.default_rng(n).standard_normal(size, np.float32) for n in range(4))
        return np.mean([self._states(noise * np.float32(_BACKGROUND_LEVEL)) for noise in noises], 0)

    def _states(self, window: Audio) -> Features:
        inputs, device = model_inputs(self._extractor, window), self._device
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
            states = self._network(**inputs.to(device), output_hidden_states=True).hidden_states
        if max(self._layers) >= len(states):
            raise SedbenchError(f"layers: this encoder has the layers 0 to {len(states) - 1}")
        chosen = (self._over_time(states[layer][0].float().cpu()) for layer in self._layers)
        on_grid = [torch.nn.functional.adaptive_avg_pool1d(each, self._length) for each in chosen]
        return torch.cat(on_grid).T.numpy()

    def _over_time(self, states: Tensor) -> Tensor:
        """[features, steps]. Patches of a spectrogram are averaged over its low and high half."""
        config = self._network.config
        if self._is_ast:  # two tokens for the class, then the patches row by row
            steps = (config.max_length - config.patch_size) // config.time_stride + 1
            patches = states[2:].T.unflatten(1, (-1, steps))
        elif states.ndim == 3:  # CLAP cuts time into parts, and stacks them into a square
            parts = config.spec_size // config.num_mel_bins
            patches = states.unflatten(1, (parts, -1)).transpose(1, 2).flatten(2)
        else:
            return states.T
        return torch.cat([half.mean(dim=1) for half in patches.chunk(2, dim=1)])

    def _drop_later_layers(self) -> None:
        holder = getattr(self._network, "encoder", self._network)
        if isinstance(layers := getattr(holder, "layers", None), torch.nn.ModuleList):
            holder.layers = layers[: max(1, *self._layers)]


_encoder = cache(_Encoder)
