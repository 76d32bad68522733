"""The detectors that run a pretrained model, and the number of examples as a factor."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support import calls, digests, events, rows, write

from sedbench.benchmark import DetectorError
from sedbench.common import SedbenchError
from sedbench.study import detect, run, score, simulate

BRIEFLY = {"training_seconds": 120, "steps": 60, "width": 32}


@pytest.fixture(scope="module")
def scenes(recipe, tmp_path_factory):
    return simulate(recipe | {"ebr": 12}, tmp_path_factory.mktemp("scenes"), jobs=1)["test"]


@pytest.mark.slow
def test_a_head_on_whisper_finds_events_and_is_saved_without_it(scenes, workspace, whisper):
    system = {"spec": "embedding", "settings": BRIEFLY | {"model": "openai/whisper-tiny"}}
    found = detect(scenes, "found", detectors=[system], jobs=1)
    assert score(scenes, found)["embedding"]["onset_f_macro"] > 0.8
    assert Path("found/models/embedding/weights.npz").stat().st_size < 1_000_000
    again = detect(scenes, "again", detectors=["model:found/models/embedding"], jobs=1)
    assert digests(again["embedding"]) == digests(found["embedding"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Wav2Vec2", "AST"])
def test_other_encoders_load_from_a_folder(scenes, workspace, kind):
    """They are tiny and untrained. Random features are enough for such plain sounds."""
    import transformers

    transformers.set_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    own = {"conv_dim": [32] * 7} if kind == "Wav2Vec2" else {"max_length": 100}
    config = getattr(transformers, f"{kind}Config")(intermediate_size=32, **size, **own)
    getattr(transformers, f"{kind}Model")(config).save_pretrained("encoder")
    getattr(transformers, f"{kind}FeatureExtractor")(**own).save_pretrained("encoder")
    system = {"spec": "embedding", "settings": BRIEFLY | {"model": "encoder", "layers": [0, 1]}}
    found = detect(scenes, "found", detectors=[system], jobs=1)
    assert score(scenes, found)["embedding"]["onset_f_macro"] > 0.5
    system["settings"]["layers"] = [7]
    with pytest.raises(DetectorError, match="has the layers 0 to 2"):
        detect(scenes, "found", detectors=[system], jobs=1)


@pytest.mark.slow
def test_the_audio_half_of_clap_serves_as_an_encoder(scenes, workspace, clap):
    system = {"spec": "embedding", "settings": BRIEFLY | {"model": clap}}
    found = detect(scenes, "found", detectors=[system], jobs=1)
    assert score(scenes, found)["embedding"]["onset_f_macro"] > 0.7


@pytest.mark.slow
def test_clap_finds_sounds_from_their_description_alone(data, workspace, clap):
    sounds = data / "dcase2016_task2" / "dcase2016_task2_train"
    audio, rate = soundfile.read(data / "backgrounds" / "office.flac", frames=26 * 44100)
    for onset, name in (3, "phone"), (13, "laughter"), (22, "cough"):
        sound = soundfile.read(sorted(sounds.glob(f"{name}*"))[1])[0][: 2 * rate]
        audio[onset * rate :][: len(sound)] += sound * 10 * audio[:rate].std() / sound.std()
    write(Path("office.wav"), audio, rate, "FLOAT")
    prompts = {
        "phone": "a telephone rings",
        "laughter": "a person laughs",
        "cough": "a person coughs",
    }
    system = {"spec": "clap", "settings": {"prompts": prompts}, "threshold": 0.5}
    found = events(detect("office.wav", "found", detectors=[system])["clap"] / "office.txt")
    for moment, label in (3.5, "phone"), (13.5, "laughter"), (22.2, "cough"):
        assert [name for on, off, name in found if on < moment < off] == [label]
    assert [on for on, _, _ in found][:3] == pytest.approx([3, 13, 22], abs=0.2)


class Counting:
    """It finds as many of a scene's first events as it has had sounds of each class."""

    def fit(self, training):
        with Path("calls.txt").open("a") as file:
            print(*sorted(len(audio) for audio, _ in training.sounds), file=file)
        self.most = len(training.sounds) // len(training.labels)

    def detect(self, audio, sample_rate):
        level = np.abs(audio).reshape(-1, sample_rate // 50).max(axis=1)
        edges = np.flatnonzero(np.diff(level > 2 * np.median(level), prepend=0, append=0))
        return [(on, off, "beep") for on, off in edges.reshape(-1, 2)[: self.most] / 50]


def test_the_number_of_training_sounds_is_a_factor_on_the_same_scenes(recipe, workspace):
    design = {"classes": ["beep"], "nec": 4, "polyphony": "mono", "ebr": 20, "repeats": 2}
    table = recipe | design | {"detectors": [Counting], "sounds_per_class": [4, 1, 2]}
    report = run(table, "out", jobs=1).report
    one, two, four = (set(line.split()) for line in list(calls())[:3])
    assert one < two < four and len(four) == 4
    recall = defaultdict(set)
    for row in rows(Path("out/scores.csv")):
        recall[row["sounds_per_class"]].add(float(row["onset_recall"]))
    assert recall == {"1": {0.25}, "2": {0.5}, "4": {1}}
    assert len(list(Path("out/scenes/test/sound").iterdir())) == 2
    assert "training sounds per class" in report.path.read_text("utf-8")
    assert "<audio" in report.path.read_text("utf-8")
    with pytest.raises(SedbenchError, match="training has only 4 of 'beep', and not 5"):
        run(table, "out", sounds_per_class=5)
