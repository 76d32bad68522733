"""A frozen Hugging Face encoder with a linear head: --detector encoder.py:Encoder

It shows batches, a device, and saving only what was learnt. It needs the package transformers. The
bundled `embedding` does the same job better.
"""

import torch
from transformers import AutoFeatureExtractor, AutoModel

from sedbench.benchmark import FrameScores

RATE, HOP, LAYER = 16_000, 0.02, 1


class Encoder:
    sample_rate = RATE
    chunk_seconds = 13  # with its margins, a chunk then fits Whisper's window of 30 s
    batch_size = 8
    memorises = False

    def __init__(self, model="openai/whisper-tiny", device=None):
        self.device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        self.extractor = AutoFeatureExtractor.from_pretrained(model)
        self.encoder = AutoModel.from_pretrained(model).get_encoder().to(self.device)
        del self.encoder.layers[LAYER:]

    def fit(self, training):
        self.labels, features, targets = training.labels, [], []
        for audio, events in training.scenes:
            features += self.features([audio[: 30 * RATE]])
            targets.append(torch.zeros(len(features[-1]), len(self.labels), device=self.device))
            for onset, offset, label in events:
                targets[-1][round(onset / HOP) : round(offset / HOP), self.labels.index(label)] = 1
        features, targets = torch.cat(features), torch.cat(targets)
        ridge = 1e-3 * len(features) * torch.eye(features.shape[1], device=self.device)
        self.head = torch.linalg.solve(features.T @ features + ridge, features.T @ targets)

    def detect_batch(self, audios, sample_rate):
        scores = ((each @ self.head).cpu().numpy() for each in self.features(audios))
        return [FrameScores(each, HOP, self.labels) for each in scores]

    def save_state(self, folder):
        torch.save({"labels": self.labels, "head": self.head}, folder / "head.pt")

    def load_state(self, folder):
        state = torch.load(folder / "head.pt", self.device, weights_only=True)
        self.labels, self.head = state["labels"], state["head"]

    @torch.no_grad()
    def features(self, audios):
        """For each audio [frames, features], relative to its background."""
        inputs = self.extractor(audios, sampling_rate=RATE, return_tensors="pt").to(self.device)
        states = self.encoder(**inputs).last_hidden_state
        own = [each[: 1 + int(len(audio) / RATE / HOP)] for each, audio in zip(states, audios)]
        return [each - each.median(dim=0).values for each in own]
