// Items that the rules do not draw, as rows. They are searched on the server, and fetched a page at a time.

/** @import { Game, Row, Rows } from "./types" */
import { byId, element, fieldById, showOnly } from "./dom.js";
import { ask } from "./server.js";

/** @type {{ game?: Game, search: string, rows: Row[] }} */
let listed = { search: "", rows: [] };

/**
 * @param {Row[]} rows
 * @param {boolean} [numbered]
 */
export function drawRows(rows, numbered = false) {
  const columns = [...new Set(rows.flatMap((row) => row.cells.map(([name]) => name)))];
  const line = (/** @type {Row} */ { item, cells }) => {
    const texts = new Map(cells);
    const all = [...(numbered ? [String(item)] : []), ...columns.map((name) => texts.get(name) ?? "")];
    return element("tr", ...all.map((text) => element("td", text)));
  };
  const heads = [...(numbered ? ["#"] : []), ...columns].map((name) => element("th", name));
  return element("table.rows", element("thead", element("tr", ...heads)), element("tbody", ...rows.map(line)));
}

/** @param {Game} game */
export async function showListing(game) {
  const wanted = game.table?.target;
  byId("wanted").replaceChildren(...(wanted ? [element("h2", "Your row"), drawRows([wanted])] : []));
  const isNew = game.id !== listed.game?.id;
  listed.game = game;
  if (isNew) await fetchRows(false);
}

/** @param {boolean} more whether to add a page to those shown */
export async function fetchRows(more) {
  const search = more ? listed.search : fieldById("search").value;
  const from = more ? listed.rows.length : 0;
  const /** @type {Rows} */ page = await ask({ op: "rows", search, from });
  listed = { ...listed, search, rows: [...listed.rows.slice(0, from), ...page.rows] };
  byId("rows").replaceChildren(drawRows(listed.rows, Boolean(listed.game?.picks)));
  byId("found").textContent = `${listed.rows.length.toLocaleString("en")} of ${page.found.toLocaleString("en")}`;
  showOnly({ more: listed.rows.length < page.found });
}
