"""The bundled detectors by name. Listing them imports none."""

import importlib
from typing import Any, NamedTuple

NEEDS_TORCH = (
    "this detector is a neural network and needs PyTorch. Install sedbench with its 'neural' "
    "extra, or run: pip install torch"
)


class Bundled(NamedTuple):
    target: str
    description: str
    is_neural: bool = False
    threads: int = 1
    """For training. It is fixed, because sums in another order would give another model."""
    classifies: bool = False


BUNDLED = {
    "sednet": Bundled("sednet:SedNet", "convolutional network, our best", True, threads=2),
    "gmm": Bundled("gmm:Gmm", "MFCCs, a positive and a negative GMM per class (Mesaros)"),
    "nmf-baseline": Bundled("nmf:NmfBaseline", "VQT, NMF with fixed templates (the baseline)"),
    "nmf-mld": Bundled("nmf:NmfMld", "VQT, semi-supervised NMF, local dictionaries (Komatsu)"),
    "cnmf": Bundled("nmf:ConvolutiveNmf", "mel, sparse convolutive NMF (Giannoulis)"),
    "mfcc-knn": Bundled("exemplars:MfccKnn", "MFCCs, k nearest neighbours (Gutierrez)"),
    "bark-templates": Bundled("exemplars:BarkTemplates", "Bark, template matching (Pikrakis)"),
    "gtcc-forest": Bundled("forest:GtccForest", "gammatone cepstra, random forests (Phan)"),
    "dnn": Bundled("dense:Dnn", "mel, DNN on the isolated sounds (Kong)", True),
    "dnn-denoised": Bundled("dense:DenoisedDnn", "mel, noise reduction, DNN (Choi)", True),
    "blstm-pp": Bundled("recurrent:BlstmPp", "mel, BLSTM, post-processing (Hayashi 1)", True),
    "blstm-hmm": Bundled("recurrent:BlstmHmm", "mel, BLSTM, an HMM per class (Hayashi 2)", True),
    "cqt-rnn": Bundled("recurrent:CqtRnn", "CQT, recurrent network (Vu)", True),
    "gmm-scene": Bundled("scenes:GmmScene", "scenes: MFCCs and GMMs (Mesaros)", classifies=True),
    "texture-scene": Bundled("scenes:TextureScene", "scenes: texture statistics", classifies=True),
}


def bundled_class(name: str) -> Any:
    module, _, attribute = BUNDLED[name].target.partition(":")
    return getattr(importlib.import_module(f".{module}", __package__), attribute)
