// The inspection panel: the engine's side of the game.

/** @import { Inspection, Row, Scene } from "./types" */
import { byId, element, showOnly } from "./dom.js";
import { drawItem, drawScene, nameOf } from "./scene.js";

/** How many of a row's cells name it. */
const NAMING_CELLS = 4;

/** @param {Inspection} inspection */
export function showPanel({ seed, scene, has_own_view, belief, commitments, values, graph, moves }) {
  showOnly({ "own-view": scene && has_own_view });
  byId("own-scene").replaceChildren(...(scene && has_own_view ? [drawScene(scene)] : []));
  fillTable(
    "belief",
    belief.map(({ p, row }) => [itemLabel(scene, row), bar(p), p.toFixed(2)]),
    "No item is possible.",
  );
  fillTable(
    "commitments",
    commitments.map(([who, what]) => [who === "me" ? "engine" : "you", term(what)]),
    "Nobody has committed to anything yet.",
  );
  byId("values-title").textContent =
    `${values?.learned ? "Value of each action" : "Score of each move"}, at its last turn`;
  fillTable(
    "values",
    (values?.rows ?? []).map(([action, value]) => [term(action), value.toFixed(values?.learned ? 3 : 2)]),
    values ? "It had no move." : "The engine has not had a turn.",
  );

  // As an image, the drawing can run nothing.
  const picture = new Image();
  picture.src = `data:image/svg+xml,${encodeURIComponent(graph)}`;
  picture.alt = moves.map(({ id, by, form, relation, to }) => `${id} ${by}: ${form}, ${relation} to ${to}.`).join(" ");
  byId("graph").replaceChildren(moves.length ? picture : element("p.faint", "No moves yet."));
  byId("seed").textContent = `--seed ${seed} deals this game again.`;
}

/**
 * A long term shows its first lines, and the rest once it has the focus.
 * @param {string} text
 */
function term(text) {
  const code = element("code.term", text);
  if (text.length > 80) code.tabIndex = 0;
  return code;
}

/**
 * @param {string} id
 * @param {(Node | string)[][]} rows
 * @param {string} ifEmpty
 */
function fillTable(id, rows, ifEmpty) {
  const lines = rows.map((cells) => element("tr", ...cells.map((cell) => element("td", cell))));
  byId(id).replaceChildren(rows.length ? element("table", ...lines) : element("p.faint", ifEmpty));
}

/**
 * @param {Scene | null} scene
 * @param {Row} row
 */
function itemLabel(scene, { item, cells }) {
  const [thumbnail, name] = [scene && drawItem(scene, item), nameOf(scene, item)];
  const described = cells.slice(0, NAMING_CELLS).flatMap(([, text]) => text || []);
  return element("span.item", ...(thumbnail ? [thumbnail] : []), name ?? described.join(" · "));
}

/** @param {number} share */
function bar(share) {
  const filled = element("span");
  filled.style.width = `${100 * share}%`;
  return element("span.bar", filled);
}
