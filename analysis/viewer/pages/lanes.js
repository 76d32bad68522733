// The rows under the spectrogram: one for each class of the reference and of each system.

import { OUTCOMES, ask, element, scoreText } from "./page.js";

const ROW_PIXELS = 17;
const SCORE_PIXELS = 30;
const LEAST_MARK_PIXELS = 4;
const MOST_LANES = 30;
const SVG = "http://www.w3.org/2000/svg";

export class Lanes {
  // `choose` is called with the event that was clicked.
  constructor(folder, scene, systems, choose) {
    this.choose = choose;
    const first = scene.events.find((event) => systems.includes(event.system))?.system;
    const reference = scene.events
      .filter((event) => event.system === first && event.reference)
      .map((event) => ({ event, span: event.reference, look: "reference" }));
    const groups = systems.map((system) => {
      const score = scoreText(folder, scene.scores[folder.systems.indexOf(system)]);
      const own = scene.events.filter((event) => event.system === system);
      return { system, title: system, score, lanes: lanesOf(own.flatMap(marksOf)) };
    });
    const truth = { title: "Reference", score: "", lanes: lanesOf(reference) };
    this.groups = folder.has_reference ? [truth, ...groups] : groups;
    this.node = element("div", { className: "lanes" }, this.groups.map(groupNode));
  }

  draw(from, to, width, selected) {
    for (const lane of this.groups.flatMap((group) => group.lanes)) {
      const takenUntil = {};
      const shown = lane.marks.filter(({ span: [onset, offset], row, event }) => {
        if (offset < from || onset > to) return false;
        // Far out, thousands of events share a pixel. One of each kind stands for them there.
        const key = `${row} ${event.outcome}`;
        const pixel = ((offset - from) / (to - from)) * width;
        if (pixel < takenUntil[key] + LEAST_MARK_PIXELS && event !== selected) return false;
        takenUntil[key] = pixel;
        return true;
      });
      lane.marksNode.replaceChildren(...shown.map((mark) => this.markNode(mark, from, to, selected)));
    }
  }

  markNode({ event, span: [onset, offset, label], look, row }, from, to, selected) {
    const [left, right] = [onset, offset].map((time) => (100 * (time - from)) / (to - from));
    const style = {
      left: `${Math.max(left, -1)}%`,
      width: `${Math.min(right, 101) - Math.max(left, -1)}%`,
      top: `${row * ROW_PIXELS + 2}px`,
    };
    const title = `${look === "reference" ? "Reference" : OUTCOMES[event.outcome]}: ${label}`;
    const className = `mark ${look}${event === selected ? " selected" : ""}`;
    const onclick = () => this.choose(event, look === "reference");
    const node = element("button", { type: "button", className, style, title, onclick });
    node.dataset.verdict = look === "reference" ? "" : (event.verdict ?? "");
    return node;
  }

  // Draws each system's frame scores under its events. With no `place`, it removes them.
  async drawScores(place, from, to, width) {
    const turn = (this.turn = {});
    for (const group of this.groups.filter((each) => each.system)) {
      const values = { ...place, system: group.system, start: from, end: to, width };
      const scores = place && (await ask("scores", values));
      if (turn !== this.turn) return;
      group.note.textContent = place && !scores ? " has no frame scores" : "";
      group.lanes.forEach((lane) => lane.scoresNode.replaceChildren());
      for (const [label, heights, line, threshold] of scores?.classes ?? []) {
        const lane = laneFor(group, label);
        if (!lane) continue;
        const x = (index) => (100 * (scores.start + index * scores.step - from)) / (to - from);
        const points = heights.map((h, i) => `${x(i)},${1 - h} ${x(i + 1)},${1 - h}`).join(" ");
        const plot = svg("svg", { viewBox: "0 -0.05 100 1.1", preserveAspectRatio: "none" });
        plot.append(svg("line", { x1: 0, x2: 100, y1: 1 - line, y2: 1 - line }));
        plot.append(svg("polyline", { points }));
        plot.style.height = `${SCORE_PIXELS}px`;
        lane.scoresNode.append(plot);
        lane.scoresNode.title = `The dashed threshold is ${threshold.toPrecision(3)}.`;
      }
    }
  }
}

// An event of the wrong class shows twice: as what was said, and as what was missed.
function marksOf(event) {
  const { outcome, reference, estimate } = event;
  const isMissed = outcome === "miss" || outcome === "substitution";
  return [
    ...(estimate ? [{ event, span: estimate, look: outcome }] : []),
    ...(isMissed ? [{ event, span: reference, look: "miss" }] : []),
  ];
}

// Marks that overlap get rows of their own, so that none hides another.
function lanesOf(marks) {
  const byLabel = Map.groupBy(marks, (mark) => mark.span[2]);
  return [...byLabel.keys()].sort().map((label) => {
    const own = byLabel.get(label).sort((a, b) => a.span[0] - b.span[0]);
    const ends = [];
    for (const mark of own) {
      const free = ends.findIndex((end) => end <= mark.span[0]);
      mark.row = free < 0 ? ends.length : free;
      ends[mark.row] = mark.span[1];
    }
    return { label, marks: own, rows: ends.length };
  });
}

function groupNode(group) {
  group.note = element("span", { className: "quiet" });
  const score = element("span", { className: "quiet" }, ` ${group.score}`);
  const title = element("h2", {}, group.title, score, group.note);
  group.node = element("section", {}, title, group.lanes.map(laneNode));
  return group.node;
}

function laneNode(lane) {
  const style = { height: `${lane.rows * ROW_PIXELS + 1}px` };
  lane.marksNode = element("div", { className: "marks", style });
  lane.scoresNode = element("div", { className: "scores" });
  const name = element("div", { className: "name", title: lane.label }, lane.label);
  const track = element("div", { className: "track" }, lane.marksNode, lane.scoresNode);
  return element("div", { className: "lane" }, name, track);
}

// A class with no event gets a lane for its scores, unless the system has hundreds of classes.
function laneFor(group, label) {
  const known = group.lanes.find((lane) => lane.label === label);
  if (known || group.lanes.length >= MOST_LANES) return known;
  const lane = { label, marks: [], rows: 0 };
  group.lanes.push(lane);
  group.node.append(laneNode(lane));
  return lane;
}

function svg(tag, attributes) {
  const node = document.createElementNS(SVG, tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  return node;
}
