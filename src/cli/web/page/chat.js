// A game: what the person sees, the messages, and what they can do next.

/** @import { Act, Game, Message, Result } from "./types" */
import { button, byId, element, showOnly } from "./dom.js";
import { drawScene, nameOf } from "./scene.js";
import { drawRows } from "./table.js";

/**
 * @param {Game} game
 * @param {Act} act
 */
export function showGame(game, act) {
  const { scene, result, stage } = game;
  const pick = (/** @type {number} */ item) => void act({ op: "pick", item });
  const pickButton = (/** @type {number} */ item) => button(nameOf(scene, item) ?? String(item), () => pick(item));

  byId("instructions").textContent = game.instructions ?? usualInstructions(game);
  if (scene) {
    byId("scene").replaceChildren(drawScene(scene, { marks: marks(result), onPick: game.can_pick ? pick : undefined }));
  }
  showMessages(game);
  byId("options").replaceChildren(
    ...game.options.map((text, option) => button(text, () => act({ op: "press", option }))),
  );
  byId("picks").replaceChildren(element("span", "Pick"), ...[...Array(game.picks).keys()].map(pickButton));
  byId("verdict").textContent = result ? verdict(result, game) : "";
  byId("verdict").className = result?.success === null ? "" : result?.success ? "won" : "lost";
  byId("chosen").replaceChildren(drawRows(result?.rows ?? []));
  showOnly({
    scene,
    listing: game.table,
    options: game.options.length,
    picks: game.can_pick,
    speak: stage === "talking",
    ending: result,
    chosen: result?.rows.length,
  });
}

/** @param {Game} game */
function usualInstructions({ target, picks }) {
  if (target !== null) return "Describe your item, and I will try to find it.";
  return picks ? "Talk with me, and then pick an item." : "Think of one of these, and tell me which you mean.";
}

/**
 * Messages that are already there stay, so that a screen reader reads only the new ones.
 * @param {Game} game
 */
function showMessages({ messages, silent }) {
  const log = byId("messages");
  const wanted = [...messages.map(drawMessage), ...(silent ? [element("p.faint", "No reply. Say some more.")] : [])];
  const kept = wanted.findIndex((message, at) => !message.isEqualNode(log.children[at] ?? null));
  const start = kept < 0 ? wanted.length : kept;
  [...log.children].slice(start).forEach((old) => old.remove());
  log.append(...wanted.slice(start));
}

/** @param {Message} message */
function drawMessage({ mine, text, unused }) {
  const bubble = element(mine ? "p.mine" : "p.theirs", element("span.unseen", mine ? "You: " : "Partner: "), text);
  if (unused.length) bubble.append(element("small", `Not understood: ${unused.join(" ")}`));
  return bubble;
}

/**
 * @param {Result | undefined} result
 * @returns {[number, string][]}
 */
function marks(result) {
  const /** @type {[number, string][]} */ chosen = (result?.chosen ?? []).map((item) => [item, "right"]);
  if (!result || result.success !== false) return chosen;
  // Where the person was dealt the target, the engine's choice is the one that can be wrong.
  return result.picked === null && !result.engine_knew
    ? result.chosen.map((item) => [item, "wrong"])
    : [...chosen, ...(result.picked === null ? [] : [/** @type {[number, string]} */ ([result.picked, "wrong"])])];
}

/**
 * @param {Result} result
 * @param {Game} game
 */
function verdict({ success, picked, chosen, engine_knew, engine_chose }, { scene }) {
  if (success) return picked === null ? "✓ Found it." : "✓ That is the one.";
  if (success === null) return engine_chose ? "Here is what I found." : "Nothing was chosen.";
  const names = chosen.flatMap((item) => nameOf(scene, item) ?? []).join(", ");
  if (engine_knew) return names ? `✗ I meant ${names}.` : "✗ I meant another.";
  if (!engine_chose) return "✗ Not found.";
  if (!chosen.length) return "✗ I chose one that you cannot see.";
  return names ? `✗ I chose ${names}.` : "✗ I chose another.";
}
