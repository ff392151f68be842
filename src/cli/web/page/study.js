// A study's screens around its games: the welcome, the rating and the thanks.

/** @import { Act, Study } from "./types" */
import { byId, fieldById, showOnly } from "./dom.js";

/**
 * @param {Study} study
 * @param {boolean} isPlaying
 */
export function showStudy({ participant, round, rounds, unfinished, longest_comment }, isPlaying) {
  byId("progress").textContent = isPlaying ? `Round ${round} of ${rounds}` : "";
  byId("welcome-text").textContent = `You will play ${rounds} short rounds with a computer partner, and rate each one.`;
  byId("resume").textContent = `Go on as participant ${unfinished}`;
  fieldById("comment").maxLength = longest_comment;
  showOnly({ welcome: !participant, resume: unfinished, thanks: participant && !isPlaying });
}

/** @param {Act} act */
export function wireStudy(act) {
  const form = /** @type {HTMLFormElement} */ (byId("rate"));
  byId("begin").addEventListener("click", () => act({ op: "begin", resume: false }));
  byId("resume").addEventListener("click", () => act({ op: "begin", resume: true }));
  byId("give-up").addEventListener("click", () => act({ op: "give_up" }));
  byId("leave").addEventListener("click", () => act({ op: "leave" }));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const rating = Number(new FormData(form).get("rating"));
    if (await act({ op: "rate", rating, comment: fieldById("comment").value })) form.reset();
  });
}
