// Accepting, rejecting and relabelling a detection.

import { ask, button, element } from "./page.js";

export function verdictText({ verdict, new_label: label }) {
  return verdict === "relabelled" ? `relabelled as ${label}` : (verdict ?? "");
}

// `chosen` gives the selected detection with its scene, and `done` is told of each saved verdict.
export function reviewing(folder, chosen, done) {
  const decide = async (verdict, label = "") => {
    const { event, scene, repeat } = chosen() ?? {};
    if (!event?.estimate) return;
    const [onset, offset, detected] = event.estimate;
    const values = { scene, repeat, onset, offset, label: detected, verdict, new: label };
    await ask("decide", values, "POST");
    Object.assign(event, { verdict: verdict === "undecided" ? null : verdict, new_label: label });
    if (label && !folder.labels.includes(label)) labels.append(element("option", { value: label }));
    done(event);
  };
  // Keys may come faster than the disk. Each must act on the event that its forerunner left selected.
  let last = Promise.resolve();
  const inTurn = (verdict, label) => {
    const turn = last.then(() => decide(verdict, label));
    last = turn.catch(() => {});
    return turn;
  };

  const options = folder.labels.map((value) => element("option", { value }));
  const labels = element("datalist", { id: "labels" }, options);
  const input = element("input", { name: "new_label", placeholder: "New label", maxLength: 200 });
  input.setAttribute("list", "labels");
  input.ariaLabel = "New label";
  input.addEventListener("keydown", (event) => event.key === "Escape" && input.blur());
  const onsubmit = (event) => {
    event.preventDefault();
    const label = input.value.trim();
    input.value = "";
    input.blur();
    if (label) inTurn("relabelled", label);
  };
  const keys = {
    a: () => inTurn("accepted"),
    r: () => inTurn("rejected"),
    u: () => inTurn("undecided"),
    l: () => input.focus(),
  };
  const controls = element(
    "form",
    { className: "review", onsubmit },
    button("Accept (a)", keys.a),
    button("Reject (r)", keys.r),
    input,
    labels,
    element("button", {}, "Relabel (l)"),
    button("Undo (u)", keys.u),
    element("a", { href: "api/review.zip", download: "review.zip" }, "Export Raven tables"),
  );
  return { keys, controls };
}
