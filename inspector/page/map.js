// The map: what it shows, and the pointer and the keys on it.

import { get, poll, whileSame } from "./api.js";
import { Camera } from "./camera.js";
import { byId, dim, el, fitted, fixed, show, swatch } from "./dom.js";
import { paintMarks } from "./marks.js";
import { inView, paint } from "./paint.js";
import { Scene } from "./scene.js";
import { choose, chosen, chosenActorId, onChange } from "./state.js";

const PICK_PIXELS = 12;
const DRAG_PIXELS = 4;

const canvas = byId("map");
const camera = new Camera(canvas);
let scene = null;
let pointer = null;
let drag = null;
// "player", "actor" or false.
let following = false;
let [isPainting, isMoved, isFitted] = [false, false, false];
// Whether the camera has yet to go to what was chosen.
let [seeksPlayer, seeksActor] = [chosen.player !== null, chosen.actor !== null];

export function startMap() {
  poll(50, ["player", "tick", "isPlaying"], async () => {
    const isSamePlayer = whileSame(["player"]);
    scene = new Scene(await get("map"));
    if (!isSamePlayer()) scene.forgetPlayer();
    if (scene.tick === chosen.tick && !chosen.isPlaying) choose({ restingTick: scene.tick });
    aimMap();
    showLegend();
  });
  onChange(["player"], () => {
    seeksPlayer = chosen.player !== null;
    scene?.forgetPlayer();
    if (scene) showLegend();
    setFollowing(false);
  });
  onChange(["actor"], () => {
    seeksActor = chosen.actor !== null;
    setFollowing(following === "player" && "player");
  });
  onChange(["plane"], fit);
  new ResizeObserver(repaint).observe(canvas);
  listen();
}

function turnTo(bounds) {
  if (chosen.plane === null) camera.lookDown(bounds);
  else camera.axes = [...chosen.plane].map((axis) => "xyz".indexOf(axis));
  byId("plane").value = camera.axes.map((axis) => "xyz"[axis]).join("");
}

// Moves the camera for what has newly arrived.
export function aimMap() {
  if (!scene) return;
  const bounds = !isMoved || seeksPlayer ? scene.bounds() : null;
  const placed = scene.classes.reduce((sum, of) => sum + of.placed, 0);
  // Until the user moves it, it keeps every actor on the screen.
  if (bounds && !isMoved && (!isFitted || inView(scene, camera).count < placed)) {
    turnTo(bounds);
    camera.fit(bounds);
    isFitted = true;
  }
  const [eye] = scene.viewersOf(chosen.player);
  if (seeksPlayer && bounds && eye) {
    seeksPlayer = false;
    const scale = scene.reach > 0 ? Math.min(...camera.size) / (2.7 * scene.reach) : camera.scale;
    // A world that is not much larger than what the player sees is best shown whole.
    if (scale > 1.5 * camera.scaleFor(bounds)) {
      [camera.scale, isMoved] = [scale, true];
      setFollowing("player");
    }
  }
  const actor = scene.locationOf(chosenActorId());
  const followed = { player: eye, actor }[following];
  if (followed) camera.centre = [...followed];
  if (seeksActor && actor) {
    seeksActor = false;
    reveal(actor, eye);
  }
  repaint();
}

// Brings the chosen actor onto the screen, with the chosen player's viewer if there is one.
function reveal(actor, eye) {
  if (camera.project(actor).every((pixel, side) => pixel > 0 && pixel < camera.size[side])) return;
  takeOver();
  const bounds = actor.map((at, axis) => [at, eye?.[axis] ?? at].sort((one, other) => one - other));
  const { scale } = camera;
  camera.fit(bounds);
  camera.scale = Math.min(camera.scale, scale);
}

function setFollowing(what) {
  following = what;
  byId("follow").setAttribute("aria-pressed", Boolean(what));
  repaint();
}

function takeOver() {
  isMoved = true;
  setFollowing(false);
}

function fit() {
  const bounds = scene?.bounds();
  if (bounds) {
    turnTo(bounds);
    camera.fit(bounds);
  }
  isMoved = false;
  setFollowing(false);
}

function showLegend() {
  const row = (mark, label, count) => el("div", {}, mark, label, dim(fixed(count)));
  const { classes, has_standings: hasStandings } = scene;
  const isWorthListing = (of) => of.count > 0 || of.key !== "waiting_for_tie";
  const listed = hasStandings ? [...classes.slice(1), classes[0]].filter(isWorthListing) : classes.filter((of) => of.placed > 0);
  const nowhere = classes.reduce((sum, of) => sum + of.count - of.placed, 0);
  show(
    byId("legend"),
    listed.map((of) => row(swatch(of.colour), of.label, hasStandings ? of.count : of.placed)),
    !hasStandings && nowhere > 0 && row(null, dim("without a location"), nowhere),
  );
}

// The rows of the actors under the pointer: the nearest, and those on top of it.
function pick([x, y]) {
  const { count, rows, xs, ys } = inView(scene, camera);
  const near = [];
  for (let dot = 0; dot < count; dot++) {
    const away = Math.abs(xs[dot] - x) < PICK_PIXELS ? Math.hypot(xs[dot] - x, ys[dot] - y) : Infinity;
    if (away < PICK_PIXELS) near.push({ row: rows[dot], away });
  }
  near.sort((one, other) => one.away - other.away);
  return near.filter(({ away }) => away < near[0].away + 0.5).map(({ row }) => row);
}

function repaint() {
  if (isPainting || !scene) return;
  isPainting = true;
  requestAnimationFrame(() => {
    isPainting = false;
    const under = pointer && !drag?.isPanning ? pick(pointer) : [];
    const actor = scene.locationOf(chosenActorId());
    const hovered = under.length > 0 && scene.location(under[0]);
    const context = fitted(canvas);
    paint(context, scene, camera);
    const keys = paintMarks(context, scene, camera, hovered);
    show(byId("caption"), keys.map(([colour, meaning]) => el("div", {}, swatch(colour), " ", meaning)));
    byId("follow").disabled = !following && !actor && scene.viewersOf(chosen.player).length === 0;
    showTip(under);
  });
}

function showTip([row, ...others]) {
  const tip = byId("tip");
  tip.hidden = row === undefined;
  canvas.classList.toggle("over", !tip.hidden);
  if (tip.hidden) return;
  const standing = scene.has_standings && dim(` ${scene.classes[scene.standingOf[row]].label}`);
  show(tip, scene.kinds[scene.kindOf[row]], standing, others.length > 0 && dim(` +${others.length}: click again`));
  tip.style.left = `${Math.min(pointer[0] + 14, canvas.clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(pointer[1] + 14, canvas.clientHeight - tip.offsetHeight)}px`;
}

function click() {
  const ids = pick(pointer).map((row) => String(scene.ids[row]));
  const actor = ids[(ids.indexOf(chosenActorId()) + 1) % ids.length];
  if (!actor) choose({ actor: null });
  else choose(actor === chosenActorId() ? { tab: null } : { actor, tab: null });
}

function zoom(factor, at) {
  isMoved = true;
  camera.zoom(factor, following ? undefined : at);
  repaint();
}

function pan(right, down) {
  takeOver();
  camera.pan(right, down);
}

function listen() {
  const on = (name, listener) => canvas.addEventListener(name, listener, { passive: false });
  on("pointerdown", (event) => {
    if (event.button !== 0) return;
    pointer = [event.offsetX, event.offsetY];
    drag = { last: pointer, isPanning: false };
    canvas.setPointerCapture(event.pointerId);
  });
  on("pointermove", (event) => {
    pointer = [event.offsetX, event.offsetY];
    const moved = drag && pointer.map((pixel, side) => pixel - drag.last[side]);
    if (moved && (drag.isPanning || Math.hypot(...moved) > DRAG_PIXELS)) {
      drag = { last: pointer, isPanning: true };
      pan(...moved);
    }
    repaint();
  });
  on("pointerup", () => {
    if (scene && drag && !drag.isPanning) click();
    drag = null;
  });
  on("pointerleave", () => {
    [pointer, drag] = [null, null];
    repaint();
  });
  on("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), [event.offsetX, event.offsetY]);
  });
  const keys = {
    ArrowLeft: () => pan(60, 0),
    ArrowRight: () => pan(-60, 0),
    ArrowUp: () => pan(0, 60),
    ArrowDown: () => pan(0, -60),
    "+": () => zoom(1.4),
    "=": () => zoom(1.4),
    "-": () => zoom(1 / 1.4),
    f: fit,
    F: fit,
  };
  on("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });

  byId("fit").onclick = fit;
  byId("follow").onclick = () => {
    isMoved = true;
    setFollowing(!following && (scene.locationOf(chosenActorId()) ? "actor" : "player"));
    aimMap();
  };
  byId("plane").onchange = ({ target }) => choose({ plane: target.value });
}
