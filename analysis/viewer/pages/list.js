// The list of scenes or recordings.

import { ask, element, go, link, menu, named, pager, scoreText } from "./page.js";

export async function listView(folder, values) {
  const list = await ask("scenes", values);
  const compares = Boolean(values.a && values.b);
  const heading = (text, sort, className = "") => {
    const isSorted = values.sort === sort;
    const order = isSorted && values.order !== "down" ? "down" : "up";
    const arrow = isSorted ? (order === "down" ? " ▲" : " ▼") : "";
    const href = link("list", { ...values, sort, order, page: "" });
    return element("th", { className }, element("a", { href }, text + arrow));
  };
  const head = element(
    "tr",
    {},
    heading("Scene", "scene"),
    compares && heading("Disagreements", "disagreements", "number"),
    folder.systems.map((system) => heading(system, `score.${system}`, "number")),
    folder.factors.map(([name]) => heading(name, name)),
  );
  const rows = list.scenes.map(({ scene, repeat, levels, scores, disagreements }) => {
    const href = link("scene", { scene, repeat, a: values.a, b: values.b });
    const number = (text) => element("td", { className: "number" }, text);
    return element(
      "tr",
      {},
      element("td", {}, element("a", { href }, scene)),
      compares && number(String(disagreements)),
      scores.map((score) => number(scoreText(folder, score))),
      levels.map((level) => element("td", {}, level)),
    );
  });
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, rows));
  const what = folder.has_reference ? `its ${folder.metric}` : "its number of detections";
  const note = folder.is_whole
    ? `Each system's column gives ${what}. Click a heading to sort by it.`
    : "These are the first scenes. The others are being read.";
  return {
    content: [
      filters(folder, values),
      element("p", { className: "quiet" }, note),
      element("div", { className: "scroll" }, table),
      pager(list, "Scenes"),
    ],
  };
}

function filters(folder, values) {
  const field = (title, name, type) => {
    const onchange = (event) => go({ [name]: event.target.value });
    const input = element("input", { name, type, step: "any", value: values[name] ?? "", onchange });
    return element("label", {}, title, input);
  };
  const several = folder.systems.length > 1;
  const score = folder.has_reference ? "Score" : "Count";
  return element(
    "div",
    { className: "controls" },
    field("Name has", "name", "search"),
    folder.factors.map(([name, levels]) => menu(name, `is.${name}`, named(levels, "all"))),
    menu("Class", "class", named(folder.labels, "all")),
    several && menu(`${score} of`, "system", named(folder.systems, "the mean")),
    field(`${score} from`, "least", "number"),
    field("to", "most", "number"),
    several && menu("Where", "a", named(folder.systems, "a system")),
    several && menu("disagrees with", "b", named(folder.systems, "another")),
  );
}
