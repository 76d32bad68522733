// One scene, whole: its spectrogram, the reference, and what each system found.

import { Lanes } from "./lanes.js";
import { OUTCOMES, around, ask, button, clock, element, go, menu, named, remember } from "./page.js";
import { player } from "./player.js";
import { reviewing, verdictText } from "./review.js";
import { Timeline } from "./timeline.js";

const HELP =
  "Click an event to hear it and to see why it counts as it does. On the spectrogram, the wheel " +
  "zooms and dragging scrolls. n and p go to the next and the previous event.";

export async function sceneView(folder, values) {
  const place = { scene: values.scene, repeat: values.repeat ?? "1" };
  const scene = await ask("scene", place);
  const wanted = [values.a, values.b].filter((system) => folder.systems.includes(system));
  const systems = wanted.length ? [...new Set(wanted)] : folder.systems;
  let selected = scene.events.find((event) => String(event.id) === values.event);
  let cursor = Number(values.at ?? 0);
  let showsScores = Boolean(values.scores);

  const details = element("p", { id: "why", ariaLive: "polite" }, HELP);
  const playButton = button("Play", () => togglePlaying(), "Space");
  const lanes = new Lanes(folder, scene, systems, (event, isReference) => {
    choose(event);
    const span = isReference ? event.reference : spanOf(event);
    if (scene.sample_rate) player.play({ ...place, alone: 1 }, ...around(span, scene.duration));
  });
  const timeline = new Timeline(place, scene, {
    moved: () => draw(),
    settled: () => {
      remember({ from: timeline.from.toFixed(3), to: timeline.to.toFixed(3) });
      drawScores();
    },
    sought: (time) => {
      cursor = time;
      remember({ at: time.toFixed(3) });
      if (player.position !== null) player.play(place, cursor, scene.duration);
    },
  });

  function draw() {
    lanes.draw(timeline.from, timeline.to, timeline.width, selected);
    timeline.highlight(selected && spanOf(selected));
  }

  function drawScores() {
    lanes.drawScores(showsScores && place, timeline.from, timeline.to, timeline.width);
  }

  async function choose(event) {
    selected = event;
    remember({ event: event.id });
    draw();
    const why = await ask("why", { event: event.id });
    if (selected !== event) return;
    const [onset, offset] = spanOf(event);
    const facts = [
      `${event.system}, ${clock(onset)} to ${clock(offset)}`,
      event.confidence !== null && `confidence ${event.confidence.toPrecision(3)}`,
      verdictText(event),
    ];
    const aside = element("span", { className: "quiet" }, ` ${facts.filter(Boolean).join(" · ")}`);
    details.replaceChildren(element("b", {}, `${OUTCOMES[event.outcome]}: `), why, aside);
  }

  function step(by) {
    const system = selected?.system ?? systems[0];
    const own = scene.events.filter((event) => event.system === system);
    own.sort((a, b) => spanOf(a)[0] - spanOf(b)[0]);
    const next = own[selected ? own.indexOf(selected) + by : 0];
    if (!next) return;
    const [onset, offset] = spanOf(next);
    if (onset < timeline.from || offset > timeline.to) {
      timeline.scroll((onset - timeline.from) / timeline.seconds - 0.25);
    }
    lanes.choose(next, false);
  }

  function togglePlaying() {
    if (player.position !== null) {
      cursor = player.position;
      remember({ at: cursor.toFixed(3) });
      player.stop();
    } else if (scene.sample_rate) {
      if (cursor < timeline.from || cursor >= timeline.to) cursor = timeline.from;
      player.play(place, cursor, scene.duration);
    }
  }

  function followThePlayer() {
    if (!timeline.node.isConnected) return;
    const time = player.position;
    const text = time === null ? "Play" : "Pause";
    if (playButton.textContent !== text) playButton.textContent = text;
    const hasJustLeft = time > timeline.to && time < timeline.to + 0.2;
    if (hasJustLeft && player.current.end === scene.duration) timeline.scroll(1);
    timeline.setPlayhead(time ?? cursor);
    requestAnimationFrame(followThePlayer);
  }

  function nextVersion() {
    const { versions } = scene;
    if (versions.length < 2) return;
    const next = versions[(versions.indexOf(place.scene) + 1) % versions.length];
    const shown = { from: timeline.from.toFixed(3), to: timeline.to.toFixed(3) };
    go({ scene: next, event: "", at: (player.position ?? cursor).toFixed(3), ...shown });
  }

  function toggleScores() {
    showsScores = scoresBox.checked = !showsScores;
    remember({ scores: showsScores ? 1 : "" });
    drawScores();
  }

  const scoresBox = element("input", { type: "checkbox", checked: showsScores, onchange: toggleScores });
  const review = scene.can_review && reviewing(folder, () => ({ event: selected, ...place }), choose);
  const controls = element(
    "div",
    { className: "controls inline" },
    playButton,
    button("−", () => timeline.zoom(2), "Zoom out (-)"),
    button("+", () => timeline.zoom(0.5), "Zoom in (+)"),
    button("Whole", () => timeline.show(0, scene.duration), "0"),
    scene.versions.length > 1 && button("Next version (v)", nextVersion),
    element("label", {}, scoresBox, "Frame scores (s)"),
    speedMenu(),
    folder.systems.length > 1 && menu("Show", "a", named(folder.systems, "all systems")),
    folder.systems.length > 2 && values.a && menu("and", "b", named(folder.systems, "no other")),
  );
  const levels = scene.levels.map(([name, level]) => `${name} ${level}`).join(" · ");
  return {
    content: [
      element("h1", {}, place.scene, element("span", { className: "quiet" }, ` ${levels}`)),
      controls,
      timeline.node,
      folder.has_reference && legend(),
      lanes.node,
      element("footer", {}, details, review && review.controls),
    ],
    keys: {
      ...review.keys,
      " ": togglePlaying,
      "+": () => timeline.zoom(0.5),
      "=": () => timeline.zoom(0.5),
      "-": () => timeline.zoom(2),
      0: () => timeline.show(0, scene.duration),
      ArrowLeft: () => timeline.scroll(-0.25),
      ArrowRight: () => timeline.scroll(0.25),
      n: () => step(1),
      p: () => step(-1),
      s: toggleScores,
      v: nextVersion,
    },
    start: () => {
      timeline.show(Number(values.from) || 0, Number(values.to) || scene.duration);
      if (selected) choose(selected);
      // Another version of the layout goes on from the same moment.
      if (player.position !== null && values.at) player.play(place, player.position, scene.duration);
      else player.stop();
      window.onresize = () => timeline.node.isConnected && timeline.scroll(0);
      followThePlayer();
    },
  };
}

function spanOf(event) {
  return event.estimate ?? event.reference;
}

function speedMenu() {
  const options = [1, 4, 16].map((slow) =>
    element("option", { value: slow, selected: slow === player.slow }, slow > 1 ? `1/${slow}` : "1"),
  );
  const onchange = ({ target }) => {
    player.slow = Number(target.value);
    target.blur();
  };
  return element("label", {}, "Speed", element("select", { name: "speed", onchange }, options));
}

function legend() {
  const items = ["hit", "substitution", "false_alarm", "miss"].map((outcome) =>
    element("span", {}, element("i", { className: outcome }), OUTCOMES[outcome]),
  );
  return element("p", { className: "legend" }, items);
}
