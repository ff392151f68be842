// Ties the page together: each action is a request, and each reply is the whole view.

/** @import { Act, Game, Play, View } from "./types" */
import { showGame } from "./chat.js";
import { byId, fieldById, showOnly } from "./dom.js";
import { showPanel } from "./panel.js";
import { ask, edition } from "./server.js";
import { showStudy, wireStudy } from "./study.js";
import { fetchRows, showListing } from "./table.js";

const EDIT_POLL_MS = 150;
/** Where the keyboard goes when what had it is gone: the first of these that can be seen. */
const FOCUS_ORDER = "#begin, #thanks-title, #text, #again, #rate input, #picks button";

/** @type {View | undefined} */
let view;
let isInspecting = (sessionStorage.getItem("panel") ?? String(innerWidth >= 1000)) === "true";
let isBusy = false;

/** @type {Act} */
async function act(request) {
  // A second click must not answer a question that the person has not yet seen.
  if (isBusy) return false;
  document.body.ariaBusy = String((isBusy = true));
  const worked = await reporting(async () => show(await ask(request)));
  document.body.ariaBusy = String((isBusy = false));
  return worked;
}

/** @param {() => Promise<void>} work */
async function reporting(work) {
  try {
    await work();
    return true;
  } catch (error) {
    showProblem(error instanceof Error ? error.message : String(error));
    return false;
  }
}

/** @param {string | null | undefined} text */
function showProblem(text) {
  byId("problem").textContent = text ?? "";
  showOnly({ problem: text });
}

/** @param {View} next */
async function show(next) {
  const { domain, game, play, study } = next;
  const isAnotherGame = game?.id !== view?.game?.id;
  view = next;
  document.title = study ? "whichone" : `${domain} · whichone`;
  byId("domain").textContent = study ? "" : domain;
  showProblem(play?.problem && `${play.problem}\n\nThe last good files are still in use.`);
  showOnly({ game, controls: play, again: play, panel: play && isInspecting, rate: study, "give-up": study });
  if (study) showStudy(study, game !== null);
  if (game) showGame(game, act);
  if (game && play) showControls(play, game);
  byId("messages").scrollTop = byId("messages").scrollHeight;

  const canBeSeen = (/** @type {Element | null} */ it) => it !== document.body && it?.checkVisibility();
  if (!canBeSeen(document.activeElement) || (isAnotherGame && document.activeElement?.id === "deal")) {
    /** @type {HTMLElement | undefined} */ ([...document.querySelectorAll(FOCUS_ORDER)].find(canBeSeen))?.focus();
  }
  if (game?.table) await showListing(game);
  document.activeElement?.closest("#speak, #ending")?.scrollIntoView({ block: "nearest" });
  if (play && isInspecting) showPanel(await ask({ op: "inspect" }));
}

/**
 * @param {Play} play
 * @param {Game} game
 */
function showControls({ roles, policies, score: [won, judged] }, game) {
  const roleOption = (/** @type {Play["roles"][0]} */ { engine, person }) =>
    new Option(person ? `the ${person}` : `talking to the ${engine}`, engine, false, engine === game.role);
  const named = policies.map((name) => new Option(name, name, false, name === game.policy));
  byId("role").replaceChildren(...roles.map(roleOption));
  byId("policy").replaceChildren(...(game.policy ? [] : [new Option("default", "")]), ...named);
  byId("progress").textContent = judged ? `${won} of ${judged} won` : "";
  byId("inspect").ariaExpanded = String(isInspecting);
  fieldById("undo").disabled = !game.messages.some(({ mine }) => mine) && (game.result?.picked ?? null) === null;
  showOnly({ "role-choice": roles.length > 1, "policy-choice": policies.length > 1 });
}

function deal() {
  const chosen = (/** @type {string} */ id) => fieldById(id).value || null;
  return act({ op: "deal", role: chosen("role"), policy: chosen("policy") });
}

async function followEdits() {
  const current = document.hidden ? undefined : await edition().catch(() => undefined);
  if (current !== undefined && current !== view?.play?.edition) await act({ op: "view" });
  setTimeout(followEdits, EDIT_POLL_MS);
}

byId("speak").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [field, text] = [fieldById("text"), fieldById("text").value];
  if (!text.trim() || isBusy) return;
  field.value = "";
  if (!(await act({ op: "say", text }))) field.value = text + field.value;
});
byId("inspect").addEventListener("click", async () => {
  sessionStorage.setItem("panel", String((isInspecting = !isInspecting)));
  await act({ op: "view" });
  // In a narrow window the panel is below the game.
  if (byId("panel").getBoundingClientRect().top > innerHeight / 2) byId("panel").scrollIntoView();
});
byId("undo").addEventListener("click", () => act({ op: "undo" }));
for (const id of ["deal", "again"]) byId(id).addEventListener("click", deal);
for (const id of ["role", "policy"]) byId(id).addEventListener("change", deal);
byId("search").addEventListener("input", () => reporting(() => fetchRows(false)));
byId("more").addEventListener("click", () => reporting(() => fetchRows(true)));
wireStudy(act);

await act({ op: "view" });
if (view?.play?.watched) followEdits();
