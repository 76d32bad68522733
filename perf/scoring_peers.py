"""The peers' side of scoring.py. It runs under their interpreter and prints JSON.

scoring_peers.py files REFERENCE ESTIMATE      a sed_eval script; the caller times it
scoring_peers.py events FILE                   sed_eval on pickled events
scoring_peers.py psds FILE SCENARIO            sed_scores_eval on pickled frame scores
"""

import json
import sys
import time
from pathlib import Path

SCENARIOS = {
    "psds1": {"dtc_threshold": 0.7, "gtc_threshold": 0.7},
    "psds2": {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5},
}


def three_kinds(pairs):
    from sed_eval.sound_event import EventBasedMetrics, SegmentBasedMetrics

    labels = sorted(
        {label for pair in pairs for side in pair for label in side.unique_event_labels}
    )
    kinds = {
        "onset": EventBasedMetrics(labels, t_collar=0.2, evaluate_offset=False),
        "event": EventBasedMetrics(labels, t_collar=0.2, percentage_of_length=0.5),
        "segment": SegmentBasedMetrics(labels, time_resolution=1.0),
    }
    values = {}
    for kind, metrics in kinds.items():
        for reference, estimate in pairs:
            metrics.evaluate(reference, estimate)
        macro = metrics.results_class_wise_average_metrics()
        values[f"{kind}_f"] = metrics.results_overall_metrics()["f_measure"]["f_measure"]
        values[f"{kind}_f_macro"] = macro["f_measure"]["f_measure"]
    return values


def files(reference, estimate):
    from sed_eval.io import load_event_list

    paths = [(reference, estimate)]
    if Path(reference).is_dir():
        names = [path.name for path in Path(reference).iterdir()]
        paths = [(f"{reference}/{name}", f"{estimate}/{name}") for name in names]
    return three_kinds([tuple(map(load_event_list, pair)) for pair in paths])


def events(path):
    import sed_eval  # noqa: F401 (loaded before the clock starts)
    from dcase_util.containers import MetaDataContainer

    def container(rows):
        return MetaDataContainer([dict(zip(("onset", "offset", "event_label"), r)) for r in rows])

    reference, estimate = unpickle(path)
    pairs = [(container(reference[clip]), container(estimate[clip])) for clip in reference]
    return timed(lambda: three_kinds(pairs))


def psds(path, scenario):
    import numpy as np
    from sed_scores_eval.base_modules.scores import create_score_dataframe
    from sed_scores_eval.intersection_based import psds

    reference, scores, hop, labels, durations = unpickle(path)
    tables = {
        clip: create_score_dataframe(np.array(rows), np.arange(len(rows) + 1) * hop, labels)
        for clip, rows in scores.items()
    }
    options = {**SCENARIOS[scenario], "alpha_st": 1.0, "max_efpr": 100.0, "num_jobs": 1}
    return timed(lambda: {scenario: psds(tables, reference, durations, **options)[0]})


def unpickle(path):
    import pickle

    return pickle.loads(Path(path).read_bytes())


def timed(function):
    started = time.process_time()
    values = function()
    return {"seconds": time.process_time() - started, "values": values}


if __name__ == "__main__":
    command = {"files": files, "events": events, "psds": psds}[sys.argv[1]]
    print(json.dumps(command(*sys.argv[2:])))
