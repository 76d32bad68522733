// Shows the view that the address names.

import { galleryView } from "./gallery.js";
import { listView } from "./list.js";
import { address, ask, showProblem } from "./page.js";
import { player } from "./player.js";
import { sceneView } from "./scene.js";

const VIEWS = { list: listView, scene: sceneView, gallery: galleryView };
let folder = null;
let keys = {};
let latest = 0;

async function show() {
  const turn = ++latest;
  const { view, values } = address();
  if (view !== "scene") player.stop();
  if (!folder?.is_whole) folder = await ask("folder");
  const shown = await (VIEWS[view] ?? listView)(folder, values);
  if (turn !== latest) return;
  showProblem("");
  document.getElementById("folder").textContent = folder.name;
  document.title = `${values.scene ?? folder.name} · sedbench`;
  for (const name of ["list", "gallery"]) {
    const link = document.getElementById(`to-${name}`);
    link.ariaCurrent = name === view ? "page" : null;
    if (name === view) link.href = location.hash || "#list";
  }
  document.querySelector("main").replaceChildren(...shown.content.filter(Boolean));
  keys = shown.keys ?? {};
  shown.start?.();
  if (!folder.is_whole) setTimeout(() => turn === latest && show(), 500);
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showProblem(event.reason.message);
});
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox], [type=range]), select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});
show();
