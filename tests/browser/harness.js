// Starts `whichone web` and a real Chromium. SCREENSHOTS names a folder to keep a picture of each checked page in.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import axe from "axe-core";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const binary = resolve(root, process.env.WHICHONE ?? "target/debug/whichone");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
after(() => browser.close());

export const PHONE = { width: 375, height: 720 };
export const devices = join(root, "examples/devices.csv");

export function whichone(...words) {
  return execFileSync(binary, words, { encoding: "utf8" });
}

export function folder(t) {
  const path = mkdtempSync(join(tmpdir(), "whichone-"));
  t.after(() => rmSync(path, { recursive: true }));
  return path;
}

export async function serve(t, ...words) {
  const server = spawn(binary, ["web", ...words], { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => server.kill());
  const failed = once(server, "exit").then(() => []);
  const [address] = await Promise.race([once(createInterface(server.stdout), "line"), failed]);
  assert.ok(address, `whichone web ${words.join(" ")} did not start`);
  return address;
}

/** A tab that fails the test if a script throws or anything is fetched from elsewhere. */
export async function open(t, address, viewport = { width: 1280, height: 860 }) {
  const page = await (await browser.newContext({ viewport })).newPage();
  const faults = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (sent) => /^(data:|http:\/\/127\.0\.0\.1:)/.test(sent.url()) || faults.push(sent.url()));
  t.after(async () => {
    await page.context().close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return page;
}

export async function settled(page) {
  await page.locator("body[aria-busy=false]").waitFor({ state: "attached" });
}

/** Types wherever the page has put the focus. */
export async function say(page, text) {
  await settled(page);
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
  await settled(page);
}

/** Tabs to an element, and presses it. */
export async function press(page, selector, key = "Enter") {
  await settled(page);
  const target = page.locator(selector).first();
  for (let tabs = 0; !(await target.evaluate((it) => it === document.activeElement)); tabs++) {
    assert.ok(tabs < 60, `Tab never reaches ${selector}`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press(key);
  await settled(page);
}

/** The page fits its window, and breaks none of axe's rules of accessibility. */
export async function checkLooks(page, name) {
  await settled(page);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
  const { violations } = await page.evaluate(`${axe.source}; axe.run()`);
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    [],
  );
}
