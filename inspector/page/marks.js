// What is drawn over the map's dots: viewers, the chosen actor, and what explains it.

import { colour, kindName, length } from "./dom.js";
import { shortLabel } from "./links.js";
import { circle, label } from "./paint.js";
import { chosen, chosenActorId, known, nameOf } from "./state.js";

const MOST_NAMES = 24;
// Dashing a circle that is far larger than the screen takes the browser seconds.
const LARGEST_DASHED_PIXELS = 2e4;
const [GROUND, TEXT, DIM, LINK] = ["ground", "text", "dim", "link"].map(colour);
const [REACH, PARENT, TIE, PREDICTED] = ["reach", "parent", "waiting_for_tie", "predicted"].map(colour);

const called = ({ kind, label }) => `${kindName(kind ?? "")} ${shortLabel(label)}`;

// Returns a [colour, meaning] for each kind of mark that it has drawn.
export function paintMarks(context, scene, camera, hovered) {
  const keys = [paintReach, paintTies, paintParents, paintPredicted].map((paint) => paint(context, scene, camera));
  paintViewers(context, scene, camera);
  const actor = scene.locationOf(chosenActorId());
  if (hovered) ring(context, camera.project(hovered), 8, TEXT);
  if (actor) ring(context, camera.project(actor), 11, LINK, 2);
  return keys.filter(Boolean);
}

function ring(context, at, radius, strokeStyle, lineWidth = 1) {
  Object.assign(context, { strokeStyle, lineWidth });
  circle(context, at, radius);
  context.stroke();
}

function line(context, camera, locations, strokeStyle, lineWidth) {
  Object.assign(context, { strokeStyle, lineWidth });
  context.beginPath();
  for (const location of locations) context.lineTo(...camera.project(location));
  context.stroke();
}

// The distance that decided for the chosen actor, or the default one while none is chosen.
function paintReach(context, scene, camera) {
  // The viewers of every player on a connection count for all of them.
  const eyes = [chosen.player, ...known.sharers].flatMap((player) => scene.viewersOf(player));
  const decider = known.actor?.verdict?.decider;
  const reach = chosen.actor === null ? scene.reach : decider?.cull_distance;
  if (eyes.length === 0 || !(reach > 0)) return null;

  const target = decider && scene.locationOf(decider.id);
  const depthAxis = 3 - camera.axes[0] - camera.axes[1];
  let isSliced = false;
  context.setLineDash([5, 5]);
  for (const eye of eyes) {
    // The range is a sphere. Its slice at the actor's height has the dot inside only if it is in range.
    const depth = target ? target[depthAxis] - eye[depthAxis] : 0;
    const radius = Math.sqrt(reach ** 2 - depth ** 2);
    isSliced ||= !(radius > 0.99 * reach);
    if (radius * camera.scale < LARGEST_DASHED_PIXELS) ring(context, camera.project(eye), radius * camera.scale, REACH, 2);
  }
  context.setLineDash([]);
  if (!target) return [REACH, `default cull distance: ${length(reach)}`];
  const away = (eye) => Math.hypot(...eye.map((of, axis) => of - target[axis]));
  line(context, camera, [eyes.reduce((best, eye) => (away(eye) < away(best) ? eye : best)), target], `${TEXT}90`, 1);
  const whose = decider.id === known.actor.id ? "its cull distance" : `cull distance of ${called(decider)}`;
  return [REACH, `${whose}: ${length(reach)}${isSliced ? `, cut at its ${"xyz"[depthAxis]}` : ""}`];
}

function paintParents(context, scene, camera) {
  const { actor } = known;
  if (!actor?.parents.length) return null;
  const [own, ...parents] = [actor, ...actor.parents].map(({ id }) => scene.locationOf(id));
  line(context, camera, [own, ...parents].filter(Boolean), PARENT, 2);
  for (const parent of parents.filter(Boolean)) ring(context, camera.project(parent), 8, PARENT, 2);
  return [PARENT, `attached to ${called(actor.parents[0])}`];
}

function paintTies(context, scene, camera) {
  const own = scene.locationOf(chosenActorId());
  const others = (known.actor?.tied.first ?? []).map(({ id }) => scene.locationOf(id)).filter(Boolean);
  for (const other of others) {
    if (own) line(context, camera, [own, other], TIE, 1);
    ring(context, camera.project(other), 8, TIE, 2);
  }
  return others.length > 0 && [TIE, "tied to it"];
}

function paintPredicted(context, scene, camera) {
  Object.assign(context, { strokeStyle: PREDICTED, lineWidth: 2 });
  const locations = scene.predictedLocations;
  for (const location of locations) context.strokeRect(...camera.project(location).map((at) => Math.round(at) - 7), 14, 14);
  return locations.length > 0 && [PREDICTED, "in the predicted set"];
}

function paintViewers(context, scene, camera) {
  const [{ player }, [width, height]] = [chosen, camera.size];
  const viewers = scene.viewers.map((viewer) => ({ ...viewer, at: camera.project(viewer.at) }));
  const seen = viewers.filter(({ at: [x, y] }) => x >= 0 && x < width && y >= 0 && y < height);
  const eyes = scene.viewersOf(player).map((at) => camera.project(at));
  const [named, tone] = [[...eyes], player === null ? TEXT : DIM];
  for (const { at, player: other } of seen.filter((viewer) => viewer.player !== player)) {
    const radius = seen.length <= MOST_NAMES ? 7 : 4;
    ring(context, at, radius, GROUND, 3.5);
    ring(context, at, radius, tone, 1.3);
    if (seen.length > MOST_NAMES) continue;
    // A name that would cover another goes below it.
    let [x, y] = at;
    while (named.some((taken) => Math.abs(taken[0] - x) < 50 && Math.abs(taken[1] - y) < 12)) y += 4;
    named.push([x, y]);
    label(context, nameOf(other), [x + 12, y + 4], tone);
  }
  for (const eye of eyes) {
    ring(context, eye, 8, TEXT, 2);
    label(context, nameOf(player), [eye[0] + 14, eye[1] + 4], TEXT);
  }
}
