"""A PyTorch model as a detector: --detector torch_detector.py:TinyCnn"""

import torch

from sedbench.benchmark import FrameScores

RATE, HOP = 16_000, 320


class TinyCnn:
    sample_rate = RATE  # training material and test audio arrive at this rate

    def __init__(self, epochs=40):
        self.epochs = epochs

    def fit(self, training):
        self.labels = training.labels
        self.network = torch.nn.Sequential(
            torch.nn.Conv1d(257, 48, 3, padding=1),
            torch.nn.ReLU(),
            torch.nn.Conv1d(48, len(self.labels), 9, padding=4),
        )
        optimiser = torch.optim.Adam(self.network.parameters(), 2e-3)
        examples = [self.example(audio, events) for audio, events in training.scenes]
        for inputs, targets in examples * self.epochs:
            optimiser.zero_grad()
            logits = self.network(inputs)
            torch.nn.functional.binary_cross_entropy_with_logits(logits, targets).backward()
            optimiser.step()

    def example(self, audio, events):
        inputs = spectrogram(audio)
        targets = torch.zeros(len(self.labels), inputs.shape[1])
        for onset, offset, label in events:
            frames = slice(round(onset * RATE / HOP), round(offset * RATE / HOP))
            targets[self.labels.index(label), frames] = 1
        return inputs, targets

    def detect(self, audio, sample_rate):
        with torch.no_grad():
            scores = self.network(spectrogram(audio)).sigmoid()
        return FrameScores(scores.T.numpy(), HOP / RATE, self.labels)


def spectrogram(audio):
    """Log magnitudes [bins, frames], relative to each bin's median."""
    window = torch.hann_window(512)
    spectra = torch.stft(torch.tensor(audio), 512, HOP, window=window, return_complex=True)
    levels = torch.log(spectra.abs() + 1e-3)
    return levels - levels.median(dim=1, keepdim=True).values
