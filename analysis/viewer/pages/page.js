// What all views share: building elements, the address, and asking the server.

export const OUTCOMES = {
  hit: "Hit",
  substitution: "Wrong class",
  false_alarm: "False alarm",
  miss: "Miss",
  detection: "Detection",
};

// Children are added as nodes or as text, and never as markup.
export function element(tag, properties = {}, ...children) {
  const { style, ...others } = properties;
  const node = Object.assign(document.createElement(tag), others);
  Object.assign(node.style, style);
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

export function button(text, onclick, title = "") {
  return element("button", { type: "button", onclick, title }, text);
}

function query(values) {
  const given = Object.entries(values).filter(([, value]) => value !== "" && value != null);
  return new URLSearchParams(given).toString();
}

export function link(view, values) {
  return `#${view}?${query(values)}`;
}

export function address() {
  const [view, search] = location.hash.slice(1).split("?");
  return { view: view || "list", values: Object.fromEntries(new URLSearchParams(search)) };
}

// Shows the same view with other values.
export function go(changes) {
  const { view, values } = address();
  location.hash = link(view, { ...values, page: "", selected: "", ...changes });
}

// Keeps the address up to date for a bookmark, without drawing the view again.
export function remember(changes) {
  const { view, values } = address();
  history.replaceState(null, "", link(view, { ...values, ...changes }));
}

export function url(name, values) {
  return `api/${name}?${query(values)}`;
}

export async function request(name, values = {}, method = "GET") {
  const response = await fetch(url(name, values), { method }).catch(() => {
    throw new Error("sedbench view is no longer running. Start it again, and reload this page.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function ask(name, values, method) {
  return (await request(name, values, method)).json();
}

export function showProblem(text) {
  Object.assign(document.getElementById("problem"), { textContent: text, hidden: !text });
}

// A menu for one value of the address. `options` are [value, text] pairs.
export function menu(title, key, options, chosen = address().values[key] ?? "") {
  const items = options.map(([value, text]) =>
    element("option", { value, selected: value === chosen }, text),
  );
  const onchange = (event) => go({ [key]: event.target.value });
  return element("label", {}, title, element("select", { name: key, onchange }, items));
}

export function named(names, none = null) {
  return [...(none ? [["", none]] : []), ...names.map((name) => [name, name])];
}

export function pager({ total, page_size: size }, noun) {
  const { view, values } = address();
  const page = Number(values.page || 1);
  const to = (text, number, exists) =>
    exists && element("a", { href: link(view, { ...values, page: number, selected: "" }) }, text);
  const range = `${count((page - 1) * size + 1)} to ${count(Math.min(total, page * size))}`;
  return element(
    "p",
    { className: "pager" },
    element("span", {}, total ? `${noun} ${range} of ${count(total)}` : `${noun}: none`),
    to("Previous", page - 1, page > 1),
    to("Next", page + 1, page * size < total),
  );
}

export function scoreText(folder, score) {
  if (score === null) return "";
  return folder.has_reference ? score.toFixed(2) : count(score);
}

function count(number) {
  return number.toLocaleString("en");
}

export function clock(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  if (rounded < 60) return rounded.toFixed(decimals);
  const two = (value, places) => value.toFixed(places).padStart(places ? places + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor((rounded % 3600) / 60)];
  return `${hours ? `${hours}:${two(minutes, 0)}` : minutes}:${two(rounded % 60, decimals)}`;
}

// The stretch that is shown and played for an event, with a little before and after it.
export function around([onset, offset], duration) {
  const margin = Math.min(0.5, Math.max(0.02, offset - onset));
  return [Math.max(0, onset - margin), Math.min(duration ?? Infinity, offset + margin)];
}
