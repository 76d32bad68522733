"""Reports of runs, of scored files and of classifiers, from folders that are made up here."""

import html
import io
import itertools
import json
import re
import shutil
import subprocess
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
import soundfile

from sedbench.analysis import analyze, compare
from sedbench.common.errors import SedbenchError
from sedbench.study import score

AWKWARD = ["<b>", "_a_b & 5%", "$x^$", "=1+1"]
LABELS = ["<script>alert(1)</script>", "$\\frac$", "cough"]
RATE = 8000
MATCH_COLUMNS = ["system", "scene", "outcome"] + [
    f"{side}_{field}"
    for side in ("reference", "estimate")
    for field in ("label", "onset", "offset")
]


def pitch(label, labels):
    return 400 + 300 * labels.index(label)


def detect(events, skill, labels, duration, random):
    """Rows of outcome, reference event and estimated event."""
    for label, onset, offset in events:
        luck, wrong = random.random(), labels[labels.index(label) - 1]
        if luck < skill:
            yield "hit", label, onset, offset, label, onset + 0.05, offset
        elif luck < skill + 0.1:
            yield "substitution", label, onset, offset, wrong, onset + 0.05, offset
        else:
            yield "miss", label, onset, offset, None, None, None
    for onset in random.uniform(0, duration - 1, random.poisson(1.5)):
        yield "false_alarm", None, None, None, random.choice(labels), onset, onset + 0.4


def write_scores(folder, scenes, matches):
    """Count the matches into class_scores.csv and scores.csv."""
    keys = ["system", "scene"]
    hit = matches.outcome == "hit"

    def count(rows, side):
        return rows.rename(columns={f"{side}_label": "label"}).groupby([*keys, "label"]).size()

    parts = {
        "onset_tp": count(matches[hit], "reference"),
        "onset_fp": count(matches[~hit], "estimate"),
        "onset_fn": count(matches[~hit], "reference"),
    }
    counts = pd.DataFrame(parts).fillna(0).astype(int)
    counts.to_csv(folder / "class_scores.csv")
    totals = counts.groupby(keys).sum()
    errors = (~hit).groupby([matches.system, matches.scene]).sum()
    metrics = {
        "onset_f": f_score(totals),
        "onset_f_macro": f_score(counts).groupby(keys).mean(),
        "onset_er": errors / (totals.onset_tp + totals.onset_fn).replace(0, np.nan),
    }
    grid = matches[["system"]].drop_duplicates().merge(scenes, how="cross")
    grid.join(pd.DataFrame(metrics), on=keys).to_csv(folder / "scores.csv", index=False)


def f_score(counts):
    return 2 * counts.onset_tp / (2 * counts.onset_tp + counts.onset_fp + counts.onset_fn)


def make_run(folder, systems, labels, duration=8, replications=2, ebrs=(-6, 0, 6)):
    """Each event is a quiet tone whose pitch tells its class."""
    random = np.random.default_rng(0)
    sounds = folder / "scenes/test/sound"
    sounds.mkdir(parents=True)
    scenes, rows = [], []
    modes = [("mono", 1), ("mono", 2), ("mono", 3), ("poly", 3), ("poly", 4), ("poly", 5)]
    for (mode, nec), replication in itertools.product(modes, range(1, replications + 1)):
        onsets = random.uniform(0, duration - 1, nec * len(labels))
        events = [(label, at, at + 0.3) for label, at in zip(labels * nec, onsets)]
        audio = random.normal(0, 1e-4, duration * RATE)
        for label, onset, _ in events:
            tone = np.sin(2 * np.pi * pitch(label, labels) * np.arange(2400) / RATE)
            audio[round(onset * RATE) :][:2400] += 2e-3 * tone
        for ebr in ebrs:
            scene = f"test_{replication}_ebr_{ebr}_nec_{nec}_{mode}"
            soundfile.write(sounds / f"{scene}.wav", audio, RATE)
            scenes.append((scene, f"{mode}{nec}_{replication}", mode, nec, replication, ebr, "hum"))
            for system, skill in zip(systems, np.linspace(0.85, 0.2, len(systems))):
                heard = skill / (1 + np.exp(-(ebr + 16 * skill) / 3))
                found = detect(events, heard, labels, duration, random)
                rows += [(system, scene, *row) for row in found]
    names = ["scene", "layout", "polyphony", "nec", "replication", "ebr", "measured_background"]
    matches = pd.DataFrame(rows, columns=MATCH_COLUMNS)
    matches.to_csv(folder / "matches.csv", index=False)
    write_scores(folder, pd.DataFrame(scenes, columns=names), matches)
    speed = np.geomspace(0.2, 0.002, len(systems) - 1)
    costs = dict(fit_seconds=3, tune_seconds=1, detect_seconds=speed * 100, audio_seconds=100)
    costs = pd.DataFrame({"system": systems[:-1], **costs, "real_time_factor": speed})
    costs.to_csv(folder / "costs.csv", index=False)
    roc = [
        (system, scenario, efpr, efpr / (efpr + 10 * place))
        for place, system in enumerate(systems, 1)
        for scenario in ("psds1", "psds2")
        for efpr in range(0, 101, 5)
    ]
    roc = pd.DataFrame(roc, columns=["system", "scenario", "efpr", "etpr"])
    roc.to_csv(folder / "psd_roc.csv", index=False)
    summary = {name: {"onset_f": 0.5, "segment_er": 1.25, "psds1": None} for name in systems}
    (folder / "summary.json").write_text(json.dumps(summary))
    info = {
        "format_version": 1,
        "recipe": {"seed": 7, "duration": duration, "baseline": systems[-1], "exclude": ["gone"]},
        "factors": ["polyphony", "nec", "ebr"],
        "synthetic": ["sounds"],
        "failures": {"crashy": {"error": "it divided <i>by</i> zero", "log": "logs/crashy.txt"}},
    }
    (folder / "run.json").write_text(json.dumps(info))
    return folder


def make_clips(folder, recordings=15, seed=0):
    """Scored files that are no designed study. Some have no event at all."""
    random = np.random.default_rng(seed)
    scenes, rows = [], []
    for recording, clip in itertools.product(range(recordings), range(4)):
        scene = f"r{recording}_{clip}"
        scenes.append((scene, f"r{recording}", recording % 3 + 1, ["home", "park"][recording % 2]))
        events = [(label, 1.0, 2.0) for label in random.choice(LABELS, random.poisson(2))]
        for system, skill in {"good": 0.8, "fair": 0.5}.items():
            found = detect(events, skill - 0.1 * (recording % 4), LABELS, 10, random)
            rows += [(system, scene, *row) for row in found]
    matches = pd.DataFrame(rows, columns=MATCH_COLUMNS)
    folder.mkdir(exist_ok=True)
    columns = ["scene", "recording", "fold", "acoustic_scene"]
    write_scores(folder, pd.DataFrame(scenes, columns=columns), matches)
    return matches


def make_classification(labels, systems):
    random = np.random.default_rng(0)
    rows = []
    for recording, segment in itertools.product(range(4 * len(labels)), range(5)):
        label = labels[recording // 4]
        for system, skill in systems.items():
            answer = label if random.random() < skill else random.choice(labels)
            where = f"r{recording}_{segment}", f"r{recording}", recording % 4 + 1
            rows.append((system, *where, label, answer, int(answer == label)))
    columns = ["system", "scene", "recording", "fold", "label", "predicted", "accuracy"]
    return pd.DataFrame(rows, columns=columns)


def words(report):
    page = re.sub(r"<style>.*?</style>|<[^>]+>", " ", report.path.read_text("utf-8"), flags=re.S)
    return " ".join(html.unescape(page).split())


def table(report, name):
    rows = pd.read_csv(report.path.parent / "tables" / f"{name}.csv")
    return rows.replace("'=1+1", "=1+1").set_index("system")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = make_run(tmp_path_factory.mktemp("run") / "made", AWKWARD, LABELS)
    return folder.rename(folder.with_name("moved"))


@pytest.fixture(scope="module")
def report(run):
    return analyze(run, run / "report")


def test_a_run_gets_every_figure_and_table_in_both_formats(report):
    folder = report.path.parent
    figures = {path.stem for path in (folder / "figures").iterdir()}
    assert figures == {
        *("ranking", "pairs", "factor_polyphony", "factor_ebr", "factor_nec"),
        *("classes", "confusions", "scene", "psd_roc", "cost"),
    }
    for name in figures:
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    page = report.path.read_text("utf-8")
    assert not re.findall(r'href="((?!#|data:)[^"]+)"', page)
    links = re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]+)"', page)
    assert len(links) > 30
    for name, content in links:
        assert b64decode(html.unescape(content)) == next(folder.rglob(name)).read_bytes()


def test_the_page_opens_with_failures_and_the_answer(report):
    text = words(report)
    opening = text[: text.index("Figure 1.")]
    assert "crashy failed and is not ranked: it divided <i>by</i> zero" in opening
    assert re.search(r"<b> (is the best|has the best score)", opening)
    assert "the baseline, =1+1" in opening
    assert "The sounds are synthetic" in opening
    assert re.search(r"F\(3, 30\) = \d+\.\d, p_gg < \.001", opening)
    assert text.count("one training run") == 1
    assert "crashy failed" in report.ranking_text()


def test_names_stay_text(report):
    folder = report.path.parent
    page = report.path.read_text("utf-8")
    assert "<script" not in page and "<td><b>" not in page
    assert all(name in words(report) for name in AWKWARD + LABELS)
    for path in folder.rglob("*.csv"):
        assert not re.search(r"(^|,)=", path.read_text("utf-8"), re.M), path
    latex = (folder / "tables/ranking.tex").read_text("utf-8")
    for name in (r"\textless{}b\textgreater{}", r"\_a\_b \& 5\%", r"\$x\textasciicircum{}\$"):
        assert name in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_latex_compiles(report, tmp_path):
    tables = sorted((report.path.parent / "tables").glob("*.tex"))
    tables.append(report.path.with_name("methods.tex"))
    body = "\\clearpage\n".join(path.read_text("utf-8") for path in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-1000:]
    assert "Overfull \\hbox" not in result.stdout


def test_class_scores_and_confusions_are_those_of_the_matches(run, report):
    counts = pd.read_csv(run / "class_scores.csv").groupby(["system", "label"])
    expected = f_score(counts.sum(numeric_only=True)).unstack()
    shown = table(report, "classes").loc[expected.index, expected.columns]
    assert shown.to_numpy() == pytest.approx(expected.to_numpy())
    matches = pd.read_csv(run / "matches.csv")
    matches = matches.fillna({"reference_label": "(false alarm)", "estimate_label": "(missed)"})
    expected = matches.groupby(["system", "reference_label", "estimate_label"]).size()
    shown = table(report, "confusions").set_index(["reference", "answer"], append=True)
    assert shown["count"].to_dict() == expected.to_dict()


def test_a_clip_of_a_miss_is_loud_and_holds_the_missed_sound(report):
    page = report.path.read_text("utf-8")
    clips = re.findall(
        r'mpeg;base64,([^"]+)"></audio>\s*<[^>]+>Miss: (.+?)(?:\. | was detected ).*?At (\S+) s',
        page,
    )
    assert len(clips) == 2 * len(AWKWARD)
    for data, label, onset in clips:
        audio, rate = soundfile.read(io.BytesIO(b64decode(html.unescape(data))))
        assert 0.5 < np.abs(audio).max() <= 1
        start = min(float(onset), 0.5) + 0.06
        event = audio[int(start * rate) : int((start + 0.18) * rate)]
        spectrum = np.abs(np.fft.rfft(event, rate))
        assert spectrum[pitch(html.unescape(label), LABELS)] > 20 * np.median(spectrum[:3000])


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_works_alone_in_a_browser(report, tmp_path, browser, width):
    alone = tmp_path / "alone.html"
    shutil.copy(report.path, alone)
    problems, requests = [], []
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(alone.as_uri())
    page.wait_for_function("[...document.querySelectorAll('audio')].every(a => a.duration)")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("#table-ranking td:nth-child(2)").all_inner_texts() == AWKWARD
    figure = page.locator("#figure-ranking")
    assert figure.locator("img").bounding_box()["width"] >= 680  # so its text has 11 pixels
    assert figure.locator(".sideways").is_visible() == (width == 390)
    with page.expect_download() as download:
        figure.get_by_text("PDF").click()
    stored = report.path.with_name("figures") / download.value.suggested_filename
    assert download.value.path().read_bytes() == stored.read_bytes()
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]


def test_the_summary_explains_itself(run, report):
    text = words(report)
    for term, meaning in ("nec", "nec is the number"), ("p_gg", "p_gg is the p value"):
        assert text.count(meaning) == 1
        assert text.index(meaning) < text.index("Figure 1.") and term in text[: text.index(meaning)]
    assert re.search(r"which is significant|not significant", text[: text.index("Table 1.")])
    matches = pd.read_csv(run / "matches.csv").query(
        "system == '<b>' and outcome == 'substitution'"
    )
    confusions = matches.value_counts(["reference_label", "estimate_label"])
    worst = table(report, "classes").loc["<b>"].idxmin()
    assert f"The worst class of <b> is {worst}," in text
    commonest = confusions[confusions == confusions.max()].index
    assert any(f"commonest confusion is to take {a} for {b}." in text for a, b in commonest)


def test_a_numeric_factor_has_a_table_with_the_best_in_bold(run, report):
    scores = pd.read_csv(run / "scores.csv").replace("'=1+1", "=1+1")
    means = scores.pivot_table("onset_f_macro", "system", ["polyphony", "ebr"])
    shown = table(report, "factor_ebr")
    assert list(shown) == [f"{mode}, EBR {ebr} dB" for mode, ebr in means]
    assert shown.to_numpy() == pytest.approx(means.loc[shown.index].to_numpy())
    latex = (report.path.parent / "tables/factor_ebr.tex").read_text("utf-8")
    assert re.findall(r"textbf\{(.+?)\}", latex) == [f"{100 * best:.1f}" for best in means.max()]


def test_scored_recordings_have_examples_that_say_what_was_detected(tmp_path):
    tone = 0.1 * np.sin(np.arange(RATE))
    soundfile.write(tmp_path / "a.wav", np.r_[np.zeros(RATE), tone, np.zeros(RATE)], RATE)
    (tmp_path / "a.txt").write_text("1.0\t2.0\tslam\n")
    (tmp_path / "it.txt").write_text("0.79\t2.0\tslam\n")
    score(tmp_path / "a.txt", tmp_path / "it.txt", tmp_path / "scored")
    text = words(analyze(tmp_path / "scored", tmp_path / "report", audio=tmp_path))
    assert "Miss: slam was detected 0.21 s early, and the collar is 0.2 s." in text


def test_a_newer_or_damaged_run_is_refused(run, tmp_path):
    shutil.copy(run / "scores.csv", tmp_path)
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(SedbenchError, match="format version 99"):
        compare(tmp_path)
    (tmp_path / "run.json").write_text('{"format_version": 1, "factors": 3}')
    with pytest.raises(SedbenchError, match=r"run\.json: factors"):
        compare(tmp_path)


def test_the_recipe_gives_defaults_and_arguments_override_them(run, tmp_path):
    shutil.copy(run / "scores.csv", tmp_path)
    recipe = {"metric": "onset_er", "baseline": "<b>", "exclude": ["=1+1"]}
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 1, "recipe": recipe}))
    found = compare(tmp_path / "scores.csv")
    assert (found.metric.name, found.baseline, found.ranked) == ("onset_er", "<b>", AWKWARD[:3])
    found = compare(tmp_path, metric="onset_f", baseline="=1+1", exclude=["<b>"])
    assert (found.metric.name, found.baseline, found.ranked) == ("onset_f", "=1+1", AWKWARD[1:])


def pooled(matches, metric):
    outcomes = matches.outcome.value_counts()
    references, estimates = matches.reference_label, matches.estimate_label
    if metric == "onset_er":
        return (len(matches) - outcomes["hit"]) / references.count()
    if metric == "onset_f":
        return 2 * outcomes["hit"] / (references.count() + estimates.count())
    hits = references[matches.outcome == "hit"].value_counts()
    return (2 * hits / (references.value_counts() + estimates.value_counts())).fillna(0).mean()


@pytest.mark.parametrize("metric", ["onset_f", "onset_f_macro", "onset_er"])
def test_undesigned_files_compare_pooled_metrics_over_recordings(tmp_path, metric):
    matches = make_clips(tmp_path, recordings=30)
    assert pd.read_csv(tmp_path / "scores.csv").onset_er.isna().any()
    found = compare(tmp_path, metric=metric)
    expected = {system: pooled(rows, metric) for system, rows in matches.groupby("system")}
    assert {row.system: row.mean for row in found.ranking} == pytest.approx(expected)
    assert found.ranked == ["good", "fair"]

    # The jackknife is another way to the same standard error.
    recording = matches.scene.str.split("_").str[0]
    without = [matches[recording != name] for name in recording.unique()]
    gaps = [np.diff([pooled(r, metric) for _, r in rest.groupby("system")]) for rest in without]
    pair = found.overall.pair("good", "fair")
    assert pair.se == pytest.approx(np.std(gaps) * np.sqrt(29), rel=0.1)
    assert pair.df == 29 and pair.differs


def test_cross_validation_is_also_pooled_per_acoustic_scene(tmp_path):
    matches = make_clips(tmp_path)
    (tmp_path / "summary.json").write_text('{"good": {"onset_er": 9}}')
    report = analyze(tmp_path, tmp_path / "report", metric="onset_er")
    assert "summary.json gives good 9.000, but its counts pool to" in report.ranking_text()
    good = matches[matches.system == "good"]
    at_home = good.scene.str.extract(r"r(\d+)")[0].astype(int) % 2 == 0
    home, park = pooled(good[at_home], "onset_er"), pooled(good[~at_home], "onset_er")
    shown = table(report, "by_acoustic_scene").loc["good"].tolist()
    assert shown == pytest.approx([home, park, (home + park) / 2])
    assert "paired bootstrap" in words(report) and "Lower is better" in words(report)


def test_classifiers_get_accuracy_per_class_and_fold_and_their_confusions(tmp_path):
    scores = make_classification(["bus", "car", "home", "park"], {"gmm": 0.4, "net": 0.9})
    report = analyze(scores, tmp_path)
    net = scores[scores.system == "net"]
    assert table(report, "ranking")["mean"]["net"] == pytest.approx(net.accuracy.mean())
    by_class, by_fold = (net.groupby(key).accuracy.mean().tolist() for key in ("label", "fold"))
    assert table(report, "classes").loc["net"].tolist() == pytest.approx(by_class)
    assert table(report, "by_fold").loc["net"].tolist()[:4] == pytest.approx(by_fold)
    shown = table(report, "confusions").set_index(["reference", "answer"], append=True)
    assert (
        shown["count"].to_dict() == scores.value_counts(["system", "label", "predicted"]).to_dict()
    )
    (best,) = [mean for mean in report.comparison.overall.means if mean.name == "net"]
    assert best.se == pytest.approx(net.groupby("recording").accuracy.mean().sem(), rel=0.05)
