// Draws the shapes that a domain's rules give.

/** @import { Scene, Shape } from "./types" */
import { svgElement } from "./dom.js";

/** A label's height, as a share of the scene's longer side. */
const LABEL_SIZE = 1 / 26;

/**
 * @param {Scene} scene
 * @param {{ marks?: [number, string][], onPick?: (item: number) => void }} [extras] each mark is an item and a class
 */
export function drawScene(scene, { marks = [], onPick } = {}) {
  const picture = svgElement("svg", { viewBox: `0 0 ${scene.width} ${scene.height}`, role: "img" });
  picture.setAttribute("aria-label", "The scene");
  picture.setAttribute("font-size", String(LABEL_SIZE * Math.max(scene.width, scene.height)));
  scene.shapes.forEach((shape, at) => {
    const [drawn, item] = [drawShape(shape), scene.depicted[at]];
    if (onPick && item !== null) {
      drawn.classList.add("pickable");
      drawn.addEventListener("click", () => onPick(item));
    }
    picture.append(drawn);
  });
  for (const [item, kind] of marks) {
    const body = bodyOf(scene, item);
    if (!body) continue;
    const ring = drawShape(body);
    ring.classList.add("mark", kind);
    picture.append(ring);
  }
  return picture;
}

/**
 * One item alone, if the rules say which shape depicts it.
 * @param {Scene} scene
 * @param {number} item
 */
export function drawItem(scene, item) {
  const body = bodyOf(scene, item);
  if (!body) return undefined;
  // Circles share one scale, so that their sizes can be compared.
  const reach = Math.max(
    ...scene.shapes.map((it, at) => ("radius" in it && scene.depicted[at] !== null ? it.radius : 0)),
  );
  const box =
    body.shape === "rect"
      ? [body.x, body.y, body.width, body.height]
      : [body.x - reach, body.y - reach, 2 * reach, 2 * reach];
  const picture = svgElement("svg", { viewBox: box.join(" "), class: "thumbnail", "aria-hidden": "true" });
  picture.setAttribute("preserveAspectRatio", "xMidYMid slice");
  picture.append(drawShape(body));
  return picture;
}

/**
 * What the scene calls an item.
 * @param {Scene | null | undefined} scene
 * @param {number} item
 */
export function nameOf(scene, item) {
  const label = scene?.shapes.find((shape, at) => shape.shape === "label" && scene.depicted[at] === item);
  return label?.shape === "label" ? label.text : undefined;
}

/**
 * @param {Scene} scene
 * @param {number} item
 */
function bodyOf(scene, item) {
  return scene.shapes.find((shape, at) => shape.shape !== "label" && scene.depicted[at] === item);
}

/** @param {Shape} shape */
function drawShape(shape) {
  const [{ x, y }, fill] = [shape, `rgb(${shape.fill})`];
  if (shape.shape === "rect") return svgElement("rect", { x, y, width: shape.width, height: shape.height, fill });
  if (shape.shape === "circle") return svgElement("circle", { cx: x, cy: y, r: shape.radius, fill });
  const label = svgElement("text", { x, y, fill });
  label.append(shape.text);
  return label;
}
