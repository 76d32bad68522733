// All detections or errors of one class, by confidence.

import * as page from "./page.js";
import { OUTCOMES, around, ask, clock, element, link, menu, named, url } from "./page.js";
import { player } from "./player.js";
import { reviewing, verdictText } from "./review.js";

const LONGEST_CARD_SECONDS = 10;
const WHICH = [
  ["", "all detections"],
  ["errors", "all errors"],
  ["hit", "hits"],
  ["substitution", "wrong classes"],
  ["false_alarm", "false alarms"],
  ["miss", "misses"],
];

export async function galleryView(folder, given) {
  const values = { system: folder.systems[0], class: folder.labels[0], ...given };
  const gallery = await ask("gallery", values);
  const { cards } = gallery;
  let selected = Math.min(Number(values.selected || 0), cards.length - 1);

  const play = () => {
    const card = cards[selected];
    if (card?.has_audio) player.play({ ...place(card), alone: 1 }, ...stretch(card));
  };
  const select = (index, plays) => {
    const number = Number(values.page || 1);
    if (index >= cards.length && number * gallery.page_size < gallery.total) {
      return page.go({ page: number + 1 });
    }
    if (index < 0 && number > 1) return page.go({ page: number - 1, selected: gallery.page_size - 1 });
    if (!cards[index]) return;
    selected = index;
    nodes.forEach((node, own) => node.classList.toggle("selected", own === index));
    nodes[index].scrollIntoView({ block: "nearest" });
    page.remember({ selected });
    if (plays) play();
  };
  const nodes = cards.map((card, index) => cardNode(card, () => select(index, true)));

  const review =
    cards.some((card) => card.can_review) &&
    reviewing(
      folder,
      () => cards[selected].can_review && { event: cards[selected], ...place(cards[selected]) },
      (card) => {
        showVerdict(nodes[cards.indexOf(card)], card);
        if (card.verdict) select(cards.indexOf(card) + 1, true);
      },
    );
  const orders = [
    ["", "highest first"],
    ["up", "lowest first"],
  ];
  const controls = element(
    "div",
    { className: "controls" },
    menu("Class", "class", named(folder.labels), values.class),
    menu("System", "system", named(folder.systems), values.system),
    folder.has_reference && menu("Show", "outcome", WHICH),
    menu("Confidence", "order", orders),
  );
  const help = "A click or the space bar plays an event, the arrows move, and o opens its scene.";
  return {
    content: [
      controls,
      element("p", { className: "quiet" }, help),
      element("div", { className: "cards" }, nodes),
      page.pager(gallery, "Events"),
      review && element("footer", {}, review.controls),
    ],
    keys: {
      ...review.keys,
      " ": play,
      ArrowRight: () => select(selected + 1, true),
      ArrowLeft: () => select(selected - 1, true),
      o: () => cards[selected] && (location.hash = sceneLink(cards[selected])),
    },
    start: () => cards.length && select(selected, false),
  };
}

function place({ scene, repeat }) {
  return { scene, repeat };
}

function stretch(card) {
  const [start, end] = around(card.estimate ?? card.reference, card.duration);
  return [start, Math.min(end, start + LONGEST_CARD_SECONDS)];
}

function sceneLink(card) {
  const [start, end] = stretch(card);
  const margin = 3 * (end - start);
  const shown = { from: Math.max(0, start - margin).toFixed(3), to: (end + margin).toFixed(3) };
  return link("scene", { ...place(card), ...shown, event: card.id });
}

function cardNode(card, onclick) {
  const [start, end] = stretch(card);
  const [onset, offset] = card.estimate ?? card.reference;
  const share = (time) => `${(100 * (Math.min(time, end) - start)) / (end - start)}%`;
  const src = url("spectrogram", { ...place(card), start, end, width: 260, alone: 1 });
  const style = { left: share(onset), width: share(start + (offset ?? end) - onset) };
  const picture = element(
    "button",
    { type: "button", className: "picture", onclick, ariaLabel: "Play" },
    card.has_audio ? element("img", { src, alt: "" }) : "No audio",
    element("span", { className: `span ${card.outcome}`, style }),
  );
  const confidence = card.confidence === null ? "" : card.confidence.toPrecision(3);
  const where = `${card.scene} at ${clock(onset)}`;
  const node = element(
    "figure",
    { className: "card" },
    picture,
    element(
      "figcaption",
      {},
      element("span", { className: "confidence", title: "Confidence" }, confidence),
      card.outcome !== "detection" && element("b", {}, `${OUTCOMES[card.outcome]}: `),
      card.why,
      element("a", { href: sceneLink(card), title: where }, where),
      element("span", { className: "verdict" }),
    ),
  );
  showVerdict(node, card);
  return node;
}

function showVerdict(node, card) {
  node.dataset.verdict = card.verdict ?? "";
  node.querySelector(".verdict").textContent = verdictText(card);
}
