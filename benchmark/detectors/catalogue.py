"""The bundled detectors by name. Listing them imports none."""

import importlib
from typing import Any, NamedTuple

NEEDS_TORCH = (
    "this detector is a neural network and needs PyTorch. Install sedbench with its 'neural' "
    "extra, or run: pip install torch"
)
NEEDS_TRANSFORMERS = (
    "this detector runs a pretrained model and needs transformers. Install sedbench with its "
    "'pretrained' extra, or run: pip install torch transformers"
)
PRETRAINED = "embedding", "clap"


class Bundled(NamedTuple):
    target: str
    description: str
    training_seconds: float = 0
    times_real_time: float = 1
    """Both are rough, and serve to tell users what a run will cost."""
    is_neural: bool = False
    classifies: bool = False


BUNDLED = {
    "sednet": Bundled("sednet:SedNet", "convolutional network, our best", 280, 700, True),
    "embedding": Bundled(
        "embedding:Embedding", "a pretrained encoder with a small head", 80, 100, True
    ),
    "clap": Bundled("prompted:Clap", "CLAP, from a description with no examples", 0, 40, True),
    "gmm": Bundled("gmm:Gmm", "MFCCs, a positive and a negative GMM per class (Mesaros)", 30, 1400),
    "nmf-baseline": Bundled(
        "nmf:NmfBaseline", "VQT, NMF with fixed templates (the baseline)", 2, 230
    ),
    "nmf-mld": Bundled(
        "nmf:NmfMld", "VQT, semi-supervised NMF, local dictionaries (Komatsu)", 60, 190
    ),
    "cnmf": Bundled("nmf:ConvolutiveNmf", "mel, sparse convolutive NMF (Giannoulis)", 6, 210),
    "mfcc-knn": Bundled("exemplars:MfccKnn", "MFCCs, k nearest neighbours (Gutierrez)", 4, 260),
    "bark-templates": Bundled(
        "exemplars:BarkTemplates", "Bark, template matching (Pikrakis)", 12, 700
    ),
    "gtcc-forest": Bundled(
        "forest:GtccForest", "gammatone cepstra, random forests (Phan)", 60, 290
    ),
    "dnn": Bundled("dense:Dnn", "mel, DNN on the isolated sounds (Kong)", 20, 760, True),
    "dnn-denoised": Bundled("dense:DenoisedDnn", "mel, noise reduction, DNN (Choi)", 70, 680, True),
    "blstm-pp": Bundled(
        "recurrent:BlstmPp", "mel, BLSTM, post-processing (Hayashi 1)", 140, 1200, True
    ),
    "blstm-hmm": Bundled(
        "recurrent:BlstmHmm", "mel, BLSTM, an HMM per class (Hayashi 2)", 140, 830, True
    ),
    "cqt-rnn": Bundled("recurrent:CqtRnn", "CQT, recurrent network (Vu)", 140, 550, True),
    "gmm-scene": Bundled("scenes:GmmScene", "scenes: MFCCs and GMMs (Mesaros)", classifies=True),
    "texture-scene": Bundled("scenes:TextureScene", "scenes: texture statistics", classifies=True),
}


def bundled_class(name: str) -> Any:
    module, _, attribute = BUNDLED[name].target.partition(":")
    return getattr(importlib.import_module(f".{module}", __package__), attribute)
