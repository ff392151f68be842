// One game of each domain, by keyboard unless a test says otherwise.

import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { PHONE, checkLooks, devices, folder, open, press, say, serve, settled, whichone } from "./harness.js";

const texts = (page, selector) => page.locator(selector).allTextContents();

async function agreeUntilOver(page, answer) {
  for (let turns = 0; await page.isVisible("#speak"); turns++) {
    assert.ok(turns < 30, "the game goes on and on");
    await say(page, answer);
  }
}

test("colors: the person describes, presses an option, and keeps the game over a reload", async (t) => {
  const log = join(folder(t), "log.jsonl");
  const page = await open(t, await serve(t, "colors", "--seed", "6", "--log", log));
  await say(page, "the bluish one");
  assert.ok((await texts(page, "#options button")).length > 1);
  assert.equal(await page.locator("#belief tr").count(), 3);
  assert.match(await page.textContent("#commitments"), /described.*blue/);
  assert.match(await page.textContent("#values"), /offer.*\d\.\d{3}/);
  assert.ok(await page.locator("#graph img").evaluate((image) => image.decode().then(() => image.naturalWidth > 0)));
  await checkLooks(page, "colors");

  const before = await texts(page, "#messages p");
  await page.reload();
  await settled(page);
  assert.deepEqual(await texts(page, "#messages p"), before);

  await press(page, "#options button");
  await agreeUntilOver(page, "the first");
  const [episode] = readFileSync(log, "utf8").trim().split("\n").map(JSON.parse);
  assert.equal(episode.turns[2].option, 0);
  assert.match(await page.textContent("#verdict"), episode.success ? /✓/ : /✗/);
  await page.keyboard.press("Enter");
  await settled(page);
  assert.deepEqual(await texts(page, "#messages p"), []);
});

test("colors: the engine describes, and the person clicks a patch", async (t) => {
  const page = await open(t, await serve(t, "colors", "--seed", "2"));
  await settled(page);
  await page.selectOption("#role", { label: "the matcher" });
  await page.locator("#messages .theirs").waitFor();
  await settled(page);
  await page.focus("#text");
  await say(page, "green?");
  assert.equal(await page.locator("#messages .theirs").count(), 2);
  const meant = await page.locator("#belief .item").first().textContent();
  await page
    .locator("#scene rect.pickable")
    .nth(meant - 1)
    .click();
  await settled(page);
  assert.match(await page.textContent("#verdict"), /✓/);
  await checkLooks(page, "colors-matcher");
});

for (const [domain, opening] of [
  ["dots", "do you have a large dark dot?"],
  ["dots-symbolic", "have large dark x1 y1"],
]) {
  test(`${domain}: both sides pick a dot`, async (t) => {
    const page = await open(t, await serve(t, domain, "--seed", "4"));
    await say(page, opening);
    assert.equal(await page.locator("#belief .thumbnail").count(), 7);
    await checkLooks(page, domain);
    await agreeUntilOver(page, "yes");
    await press(page, "#picks button");
    assert.match(await page.textContent("#verdict"), /[✓✗]/);
  });
}

test("pick: a row is found in a table, on a phone", async (t) => {
  const page = await open(t, await serve(t, "pick", "--items", devices), PHONE);
  await say(page, "the overhead light");
  assert.deepEqual(await texts(page, "#options button"), ["Office", "Kitchen", "Garage"]);
  await checkLooks(page, "pick-phone");
  await press(page, "#options button:nth-child(2)");
  assert.match(await page.textContent("#chosen"), /Overhead LightKitchen/);
  await press(page, "#undo");
  assert.equal(await page.locator("#options button").count(), 3);
  await page.fill("#search", "kettle");
  await page.getByText("1 of 1").waitFor();
  await press(page, "#inspect");
  await checkLooks(page, "pick-phone-panel");
});

test("typed text and table cells stay text", async (t) => {
  const [table, markup] = [join(folder(t), "rows.json"), "<img src=x onerror=alert(1)><b>bold</b>"];
  writeFileSync(table, JSON.stringify(["one", "two"].map((kind) => ({ name: markup, [markup]: kind }))));
  const page = await open(t, await serve(t, "pick", "--items", table));
  await say(page, markup);
  assert.ok((await page.textContent("#messages .mine")).includes(markup));
  assert.deepEqual(await texts(page, "#rows th"), ["name", markup]);
  assert.equal(await page.locator("b, img:not(#graph img)").count(), 0);
  assert.ok(await page.locator("#graph img").evaluate((image) => image.decode().then(() => true)));
});

test("a new domain plays, follows its edits, and survives a broken one", async (t) => {
  const cafe = join(folder(t), "cafe");
  const rules = join(cafe, "rules/starter.rules");
  whichone("new", cafe);
  const page = await open(t, await serve(t, cafe, "--seed", "1"));
  await say(page, "coffee");
  await page.getByText("Black coffee or iced coffee?").waitFor();

  const edited = readFileSync(rules, "utf8").replace('" or "', '", or rather "');
  writeFileSync(rules, edited);
  await page.getByText("Black coffee, or rather iced coffee?").waitFor();
  appendFileSync(rules, "oops(X).");
  await page.locator("#problem", { hasText: "starter.rules" }).waitFor();
  await checkLooks(page, "broken-edit");
  await say(page, "the second");
  await page.getByText("Here is your iced coffee.").waitFor();
  writeFileSync(rules, edited);
  await page.locator("#problem").waitFor({ state: "hidden" });
});

test("a page from another origin can neither drive the game nor read it", async (t) => {
  const address = await serve(t, "starter");
  const other = createServer((_, response) => response.setHeader("content-type", "text/html").end("<p>elsewhere"));
  await new Promise((listening) => other.listen(0, "127.0.0.1", listening));
  t.after(() => other.close());
  const game = await open(t, address);
  await settled(game);
  const tab = await game.evaluate(() => sessionStorage.getItem("tab"));

  const page = await open(t, `http://127.0.0.1:${other.address().port}/`);
  const outcomes = await page.evaluate(async (url) => {
    const body = JSON.stringify({ op: "say", text: "tea" });
    const tries = [{ mode: "no-cors" }, { headers: { "content-type": "application/json" } }];
    const all = await Promise.allSettled(tries.map((options) => fetch(url, { method: "POST", body, ...options })));
    return all.map(({ value }) => value?.ok ?? false);
  }, `${address}tabs/${tab}`);
  assert.deepEqual(outcomes, [false, false]);
  await game.reload();
  await settled(game);
  assert.deepEqual(await texts(game, "#messages p"), []);
});
