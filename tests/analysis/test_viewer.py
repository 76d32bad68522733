"""`sedbench view`, through its server and in a browser."""

import io
import json
import shutil
import socket
import subprocess
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests
import soundfile
from PIL import Image
from support import RATE, SEDBENCH, call, events, rows, sedbench, write

from sedbench.common.formats.annotations import read_annotations
from sedbench.study import crossval, detect, run, score

AWKWARD = "<img src=x onerror=alert(1)>"
NIGHT = "=night & <b>day"


@contextmanager
def viewer(*arguments):
    command = [SEDBENCH, "view", *map(str, arguments), "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def ask(address, name, method="GET", headers=None, **values):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.request(method, f"{address}api/{name}", params=values, headers=headers)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewed")
    shutil.copy(Path(__file__).parent.parent / "plugins.py", folder / "mine.py")
    return folder


def system(home, name, spec="Bands", **keys):
    return {"name": name, "spec": f"{home}/mine.py:{spec}", "folder": home} | keys


@pytest.fixture(scope="module")
def study(recipe, home):
    noisy = system(home, AWKWARD, "Lucky", settings={"noise": 500}, memorises=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sedbench.analysis.report.contents.report_files", lambda *_: {})
        run(recipe, home / "run", detectors=[system(home, "bands"), noisy], repeats=2, jobs=1)
    with viewer(home / "run") as address:
        yield address


def record(path, seconds=10, labels=("beep", "hiss", "beep", "beep")):
    """A call every two seconds, each louder than the last."""
    random = np.random.default_rng(0)
    audio = random.normal(0, 0.002, seconds * RATE)
    for number, label in enumerate(labels):
        sound = call(label, random) * 0.1 * 2**number
        audio[(1 + 2 * number) * RATE :][: len(sound)] += sound
    write(path, audio)


@pytest.fixture
def found(home, tmp_path):
    record(tmp_path / "field" / "site 1" / f"{NIGHT}.wav")
    record(tmp_path / "field" / "quiet.wav", labels=())
    detect(tmp_path / "field", tmp_path / "found", detectors=[system(home, "bands", threshold=350)])
    return tmp_path / "found"


def test_the_list_is_filtered_and_sorted(study, home):
    table = [row for row in rows(home / "run" / "scores.csv") if row["system"] == AWKWARD]
    query = {"is.ebr": "0", "is.repeat": "2", "sort": f"score.{AWKWARD}", "order": "down"}
    listed = ask(study, "scenes", **query).json()["scenes"]
    expected = [float(r["onset_f_macro"]) for r in table if (r["ebr"], r["repeat"]) == ("0", "2")]
    assert [each["scores"][1] for each in listed] == pytest.approx(sorted(expected, reverse=True))
    poor = ask(study, "scenes", system=AWKWARD, most=0.7).json()["total"]
    assert 0 < poor == sum(float(row["onset_f_macro"]) <= 0.7 for row in table) < len(table)
    differing = ask(study, "scenes", a="bands", b=AWKWARD).json()["scenes"]
    counts = [each["disagreements"] for each in differing]
    assert counts == sorted(counts, reverse=True) and counts[-1] > 0
    assert ask(study, "scenes", a="bands", b="bands").json()["total"] == 0


def test_a_scene_has_its_own_repeats_audio_events_and_scores(study, home):
    folder = home / "run" / "repeats" / "2"
    path = sorted((folder / "scenes/test/sound").iterdir())[0]
    place = {"scene": path.stem, "repeat": 2}
    scene = ask(study, "scene", **place).json()
    detections = [e for e in scene["events"] if e["system"] == "bands" and e["estimate"]]
    written = events(folder / "detections" / "bands" / f"{path.stem}.txt")
    assert sorted(tuple(e["estimate"]) for e in detections) == sorted(written)
    assert len(scene["versions"]) == 2 and not scene["can_review"]
    heard = soundfile.read(io.BytesIO(ask(study, "audio", start=2, end=5, **place).content))[0]
    stored = soundfile.read(path)[0][2 * RATE : 5 * RATE]
    again = np.interp(np.arange(len(stored)) / RATE, np.arange(len(heard)) / 44100, heard)
    assert np.corrcoef(again, stored)[0, 1] > 0.98
    scores = ask(study, "scores", system="bands", start=0, end=12, width=300, **place).json()
    thresholds = json.loads((folder / "run.json").read_text())["decoders"]["bands"]["thresholds"]
    for label, heights, line, threshold in scores["classes"]:
        assert threshold == thresholds[label]
        for event in (e for e in detections if e["estimate"][2] == label):
            first, last = (round(time / scores["step"]) for time in event["estimate"][:2])
            assert max(heights[first:last]) > line and event["confidence"] > threshold


def test_it_answers_only_its_own_pages(study):
    port = urlsplit(study).port
    assert ask(study, "folder", headers={"Host": "localhost:9000"}).ok  # through a tunnel
    for headers in {"Host": f"example.org:{port}"}, {"Origin": "http://example.org"}:
        assert ask(study, "folder", headers=headers).status_code == 403
    assert ask(f"http://127.0.0.1:{port}/", "folder").status_code == 403
    for name in "../../mine", "/etc/hostname":
        assert ask(study, "audio", scene=name, repeat=1, start=0, end=1).status_code == 400
    assert ask(study, "%2e%2e/%2e%2e/server.py").status_code == 404
    assert ask(study, "scenes", page="x").status_code == 400
    assert urlsplit(study).hostname == "127.0.0.1"


def test_a_port_in_use_and_a_folder_with_no_results_are_named(found, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = sedbench("view", found, "--port", taken.getsockname()[1])
    assert "Cannot listen on port" in refused.stderr
    assert "holds no results" in sedbench("view", tmp_path).stderr


def test_each_event_of_a_scored_folder_is_explained(tmp_path):
    truth = "1,2,slam\n4,5,keys\n7,8,cough\n10,13,phone\n15,16,knock\n"
    answers = "0.79,2,slam\n4.1,5,cough\n7.5,8,keys\n10,11,phone\n12,13,phone\n18,19,knock\n"
    for name, text in ("truth", truth), ("it", answers):
        lines = (f"a.wav,{line}\n" for line in text.splitlines())
        (tmp_path / f"{name}.csv").write_text("filename,onset,offset,label\n" + "".join(lines))
    score(tmp_path / "truth.csv", tmp_path / "it.csv", tmp_path / "scored")
    t = np.arange(3 * 3600 * 1000) / 1000  # three hours, with a tone in the last
    write(tmp_path / "audio" / "deep" / "a.wav", np.sin(2 * np.pi * 125 * t) * (t > 7200), 1000)
    with viewer(tmp_path / "scored", "--audio", tmp_path / "audio") as address:
        scene = ask(address, "scene", scene="a", repeat=1).json()
        told = [ask(address, "why", event=event["id"]).json() for event in scene["events"]]
        whole = ask(address, "spectrogram", scene="a", repeat=1, start=0, end=10800, width=90)
    assert told == [
        "slam, 0.21 s early, and the collar is 0.2 s.",
        "slam was detected 0.21 s early, and the collar is 0.2 s.",
        "keys was taken for cough, 0.100 s late.",
        "cough. Only keys was detected here.",
        "keys. The reference has only cough here.",
        "phone, on time.",
        "phone, 2.00 s late. That event was already found.",
        "knock. Nothing was detected here.",
        "knock. The reference has nothing here.",
    ]
    picture = np.array(Image.open(io.BytesIO(whole.content)))
    middle = picture[len(picture) // 2]  # a quarter of the highest frequency
    assert middle[:58].min() > 200 and middle[62:].max() < 60


def test_a_segment_of_a_classified_recording_is_heard_from_its_start(home, tmp_path, no_report):
    for number, label in enumerate(["loud", "soft"] * 2):
        t = np.arange(8 * RATE) / RATE
        tone = np.sin(2 * np.pi * np.where(t < 4, 300 + number, 900) * t)
        write(
            tmp_path / "set" / label / f"{label}{number}.wav", tone * 0.5 ** (1 + 6 * (number % 2))
        )
    classifier = system(home, "it", "Loudness")
    crossval(
        tmp_path / "set", tmp_path / "out", detectors=[classifier], folds=2, segment=4, repeats=1
    )
    with viewer(tmp_path / "out") as address:
        cards = ask(address, "gallery", system="it", **{"class": "loud"}).json()["cards"]
        late = next(card for card in cards if card["scene"].endswith("_4_8"))
        wav = ask(address, "audio", scene=late["scene"], repeat=1, start=0, end=1).content
    assert (len(cards), late["estimate"]) == (4, [0, 4, "loud"])
    assert np.abs(np.fft.rfft(soundfile.read(io.BytesIO(wav))[0])).argmax() == 900


def test_decisions_outlast_a_kill_and_a_rerun_and_become_annotations(found, home):
    def cards(address):
        return ask(address, "gallery", system="bands", **{"class": "beep"}).json()["cards"]

    with viewer(found) as address:
        before = cards(address)
        assert [round(card["estimate"][0]) for card in before] == [7, 5, 1]  # the loudest first
        for card, verdict, new in zip(
            before, ["accepted", "rejected", "relabelled"], ["", "", "=owl"]
        ):
            values = dict(zip(("onset", "offset", "label"), card["estimate"]))
            place = {"scene": card["scene"], "repeat": 1}
            assert ask(address, "decide", "POST", verdict=verdict, new=new, **values | place).ok
    assert ",=" not in (found / "review.csv").read_text()
    changed = system(home, "bands", threshold=250, smoothing={"median": 0.1})
    detect(found.parent / "field", found, detectors=[changed])
    with viewer(found) as again:
        assert urlsplit(again).path == urlsplit(address).path
        assert [card["verdict"] for card in cards(again)] == ["accepted", "rejected", "relabelled"]
        archive = zipfile.ZipFile(io.BytesIO(ask(again, "review.zip").content))
    assert sedbench("view", found, "--export", found.parent / "checked").returncode == 0
    [table] = (found.parent / "checked").rglob("*.txt")
    assert [archive.read(name) for name in archive.namelist()] == [table.read_bytes()]
    checked = read_annotations(found.parent / "checked").events.by_file()
    assert {name: [(round(e.onset), e.label) for e in own] for name, own in checked.items()} == {
        f"site 1/{NIGHT}": [(1, "=owl"), (7, "beep")]
    }


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def page(request, browser):
    page, problems = browser.new_page(viewport={"width": request.param, "height": 800}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or problems.append(r.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == request.param
    assert problems == []
    page.close()


@pytest.mark.slow
def test_from_the_list_to_a_scene_and_its_paired_version(study, page):
    from playwright.sync_api import expect

    page.goto(study)
    expect(page.locator("tbody tr")).to_have_count(16)
    page.select_option("[name='is.ebr']", "0")
    expect(page.locator("tbody tr")).to_have_count(8)
    page.get_by_role("link", name=AWKWARD).click()
    expect(page.locator("th", has_text="▲")).to_have_count(1)
    page.locator("tbody a").first.click()
    expect(page.locator(".mark.reference")).to_have_count(6)
    expect(page.locator("h2").last).to_contain_text(AWKWARD)
    expect(page.locator(".spectrogram img")).to_be_visible()
    marks = page.locator(".mark").evaluate_all("all => all.map(m => m.getBoundingClientRect())")
    for number, a in enumerate(marks):
        for b in (b for b in marks[:number] if b["top"] == a["top"]):
            assert min(a["right"], b["right"]) - max(a["left"], b["left"]) < 4  # their least width

    with page.expect_response("**/api/audio?*"):
        page.locator(".mark.hit").first.click()
    expect(page.locator("#why")).to_contain_text("Hit: ")
    page.keyboard.press("s")
    expect(page.locator(".scores polyline").first).to_be_attached()
    page.keyboard.press("+")
    page.wait_for_url("**from=3.000&to=9.000**")
    why = page.locator("#why").inner_text()
    page.reload()
    expect(page.locator("#why")).to_have_text(why)

    page.keyboard.press(" ")
    page.wait_for_function("() => parseFloat(document.querySelector('.playhead').style.left) > 5")
    page.keyboard.press("v")
    expect(page.locator("h1")).to_contain_text("ebr 6")
    assert "from=3.000&to=9.000" in page.url
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


@pytest.mark.slow
def test_reviewing_by_keyboard(found, page):
    from playwright.sync_api import expect

    with viewer(found) as address:
        page.goto(address)
        page.get_by_role("link", name="Gallery").click()
        expect(page.locator(".card")).to_have_count(3)
        expect(page.locator(".card a").first).to_contain_text(NIGHT)
        page.keyboard.type("ar")
        expect(page.locator(".verdict")).to_have_text(["accepted", "rejected", ""])
        page.keyboard.type(f"l{AWKWARD}\n")
        verdicts = ["accepted", "rejected", f"relabelled as {AWKWARD}"]
        expect(page.locator(".verdict")).to_have_text(verdicts)
        page.reload()
        expect(page.locator(".verdict")).to_have_text(verdicts)
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
        page.keyboard.press("o")
        expect(page.locator("#why")).to_contain_text("relabelled as")
        page.keyboard.press("u")
        expect(page.locator("#why")).not_to_contain_text("relabelled as")
        expect(page.locator(".spectrogram img")).to_be_visible()
    assert [row["verdict"] for row in rows(found / "review.csv")][2:] == ["relabelled", "undecided"]
