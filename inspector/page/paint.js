// Drawing the map's dots and grid.

import { colour, roundUp } from "./dom.js";

// Beyond this many, dots are written straight into pixels, which is far quicker than paths.
const MOST_ROUND_DOTS = 2000;
const [GROUND, DIM] = ["ground", "dim"].map(colour);

let image = null;
const kept = { rows: new Uint32Array(), xs: new Float32Array(), ys: new Float32Array() };

// The actors that are on the screen, with their pixels. It holds until the next call.
export function inView(scene, camera) {
  if (kept.rows.length < scene.count) {
    for (const key in kept) kept[key] = new kept[key].constructor(2 * scene.count);
  }
  const { rows, xs, ys } = kept;
  const [[left, top], [width, height], scale] = [camera.project(scene.origin), camera.size, camera.scale];
  const [across, up] = camera.axes.map((axis) => scene.offsets[axis]);
  let count = 0;
  for (let row = 0; row < scene.count; row++) {
    const x = left + across[row] * scale;
    const y = top - up[row] * scale;
    if (!(x >= 0 && x < width && y >= 0 && y < height)) continue;
    rows[count] = row;
    xs[count] = x;
    ys[count++] = y;
  }
  return { count, rows, xs, ys };
}

export function paint(context, scene, camera) {
  const dots = inView(scene, camera);
  if (dots.count > MOST_ROUND_DOTS) paintPixels(context, scene, dots);
  else paintDiscs(context, scene, dots);
  paintGrid(context, camera);
}

// The bytes of a pixel, as a little-endian machine reads them.
function pixel(hex) {
  const value = parseInt(hex.slice(1), 16);
  return (0xff000000 | ((value & 0xff) << 16) | (value & 0xff00) | (value >> 16)) >>> 0;
}

function paintPixels(context, scene, { count, rows, xs, ys }) {
  const { width, height } = context.canvas;
  if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(pixel(GROUND));
  const colours = Uint32Array.from(scene.classes, (of) => pixel(of.colour ?? DIM));
  const { classOf, has_standings: hasStandings } = scene;
  const ratio = devicePixelRatio;
  const side = Math.min(Math.max(Math.round(Math.sqrt((width * height) / count) / 3.5), 1), Math.round(3 * ratio));
  // What a player holds goes on top, and larger.
  for (const isOnTop of hasStandings ? [false, true] : [false]) {
    const size = isOnTop ? side + Math.round(ratio) : side;
    for (let dot = 0; dot < count; dot++) {
      const of = classOf[rows[dot]];
      if (hasStandings && of > 0 !== isOnTop) continue;
      const left = Math.max(Math.min((xs[dot] * ratio - size / 2) | 0, width - size), 0);
      const top = Math.max(Math.min((ys[dot] * ratio - size / 2) | 0, height - size), 0);
      for (let y = top; y < top + size; y++) {
        for (let x = left; x < left + size; x++) pixels[y * width + x] = colours[of];
      }
    }
  }
  context.putImageData(image, 0, 0);
}

function paintDiscs(context, scene, { count, rows, xs, ys }) {
  context.fillStyle = GROUND;
  context.fillRect(0, 0, context.canvas.clientWidth + 1, context.canvas.clientHeight + 1);
  const radius = count > 1000 ? 2.5 : count > 200 ? 3.2 : 4.5;
  scene.classes.forEach((of, number) => {
    context.fillStyle = of.colour ?? DIM;
    for (let dot = 0; dot < count; dot++) {
      if (scene.classOf[rows[dot]] !== number) continue;
      circle(context, [xs[dot], ys[dot]], of.key === "not_relevant" ? 0.8 * radius : radius);
      context.fill();
    }
  });
}

export function circle(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

function paintGrid(context, camera) {
  const [step, [width, height]] = [roundUp(90 / camera.scale, [1, 2, 5]), camera.size];
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  camera.axes.forEach((axis, side) => {
    const lines = Math.ceil(camera.size[side] / camera.scale / step / 2);
    for (let line = -lines; line <= lines; line++) {
      const value = (Math.round(camera.centre[axis] / step) + line) * step;
      const at = Math.round(camera.project(camera.centre.with(axis, value))[side]);
      context.fillStyle = "#ffffff0e";
      context.fillRect(...(side ? [0, at, width, 1] : [at, 0, 1, height]));
      const isInCorner = side ? at > height - 24 : at < 40;
      if (!isInCorner) label(context, value.toFixed(digits), side ? [5, at - 4] : [at + 5, height - 6], DIM);
    }
  });
}

export function label(context, text, [x, y], fill) {
  Object.assign(context, { fillStyle: fill, strokeStyle: GROUND, lineWidth: 3, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
