import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PHONE, checkLooks, folder, open, press, say, serve, settled, whichone } from "./harness.js";

test("a participant plays a whole study by keyboard, and eval summarises it", async (t) => {
  const log = join(folder(t), "study.jsonl");
  const logged = () => readFileSync(log, "utf8").trim().split("\n").map(JSON.parse);
  const page = await open(t, await serve(t, "colors", "--study", "--log", log, "--seed", "5"), PHONE);
  await checkLooks(page, "study-welcome");
  await press(page, "#begin");

  for (const round of [1, 2, 3, 4]) {
    assert.equal(await page.textContent("#progress"), `Round ${round} of 4`);
    assert.ok(!(await page.isVisible("#panel")) && !(await page.isVisible("#controls")));
    await say(page, "a sort of colour");
    for (let turns = 0; turns < 3 && (await page.isVisible("#speak")); turns++) await say(page, "the first one");
    if (await page.isVisible("#speak")) await press(page, "#give-up");
    assert.equal(logged().length, round, "a round is logged before it is rated");

    await page.reload();
    await settled(page);
    for (let step = 0; step < round; step++) await page.keyboard.press("ArrowRight");
    await page.keyboard.press("Tab");
    await page.keyboard.type(`<i>round ${round}</i>`);
    if (round === 1) await checkLooks(page, "study-rating");
    await press(page, "#rate button");
  }
  assert.ok(await page.isVisible("#thanks"));

  const episodes = logged();
  assert.deepEqual(episodes.map(({ condition }) => condition).sort(), ["close", "close", "far", "split"]);
  assert.deepEqual(
    episodes.map(({ participant, policy, rating, comment }) => [participant, policy, rating, comment]),
    [1, 2, 3, 4].map((round) => ["p1", episodes[0].policy, round, `<i>round ${round}</i>`]),
  );
  const figures = JSON.parse(whichone("eval", "colors", "--recorded", log, "--json"));
  assert.equal(figures.find(({ measure, condition }) => measure === "rating" && !condition).mean, 2.5);

  await press(page, "#leave");
  assert.ok(await page.isVisible("#begin"));
});
