// The chosen actor.

import { BadRequest, get, poll, whileSame } from "./api.js";
import { byId, dim, el, facts, fixed, hint, kindName, length, show } from "./dom.js";
import { actorLink, listed, playerLink, shortLabel } from "./links.js";
import { aimMap } from "./map.js";
import { STANDINGS } from "./scene.js";
import { chosen, known, nameOf, onChange, renameActor } from "./state.js";
import { WAITING } from "./status.js";

// The tallest that the verdict has been for this choice. It keeps that room, so that the links below
// it do not move as its sentence changes.
let verdictPixels = 0;

export function startActor() {
  const reset = () => {
    verdictPixels = 0;
    render(WAITING);
  };
  onChange(["actor", "player"], reset);
  reset();
  poll(200, ["actor", "player", "restingTick"], async () => {
    if (chosen.actor === null) return;
    const isCurrent = whileSame(["actor", "player"]);
    const answer = await get("actor", { id: chosen.actor }).catch((error) => (error instanceof BadRequest ? error : Promise.reject(error)));
    if (!isCurrent()) return;
    known.actor = answer instanceof BadRequest ? null : answer;
    if (known.actor) renameActor(shortLabel(known.actor.label));
    render(answer ? `“${chosen.actor}” is not an actor's id, such as 12v1.` : "That actor is not in the world now.");
    aimMap();
  });
}

function render(excuse) {
  show(byId("actor"), known.actor ? card(known.actor) : chosen.actor === null ? welcome() : hint(excuse));
  verdictPixels = Math.max(verdictPixels, byId("verdict")?.offsetHeight ?? 0);
}

function welcome() {
  return [
    hint("Click an actor on the map for its fields and owners. Find lists them all, and those without a location too."),
    !known.overview.replay && chosen.player === null && hint("Choose a player to see what it holds, and why."),
    hint("Drag to pan and scroll to zoom. Escape clears the choice."),
  ];
}

function card(actor) {
  const { location, player, owners, tied, verdict } = actor;
  const noVerdict = chosen.player === null ? "Choose a player to see whether it holds this, and why." : WAITING;
  const decider = verdict?.decider?.id !== actor.id && verdict?.decider;
  return [
    el("h2", {}, kindName(actor.kind), " ", dim(actor.label)),
    verdict ? verdictBox(verdict) : !known.overview.replay && hint(noVerdict),
    facts([
      player !== null && ["player", playerLink(player)],
      ["owner chain", owners.length > 0 ? owners.map(actorLink) : dim("none")],
      ...actor.relations.map(([what, link]) => [what, actorLink(link)]),
      decider && ["decided by", actorLink(decider)],
      tied.first.length > 0 && ["tied to", listed(tied, actorLink)],
      ["location", location ? location.map((of) => of?.toFixed(2) ?? "not finite").join(", ") : dim("none")],
      location && actor.cull_distance !== null && ["cull distance", length(actor.cull_distance), decider && dim(", not used")],
      ...actor.facts,
    ]),
    actor.components.map(({ name, fields, unlisted, is_lent: isLent }) => [
      el("h3", {}, name),
      isLent && loan(player),
      facts(fields.map(([field, text, link]) => [field, link ? actorLink(link) : text]), "fields"),
      unlisted > 0 && hint(`and ${fixed(unlisted)} more`),
    ]),
  ];
}

function loan(player) {
  if (player === null) return hint("Lent, but no player owns the actor, so none can write it.");
  return hint("Lent to ", playerLink(player), ", whose machine writes it.");
}

function verdictBox({ standing, sentence, is_relevant: isRelevant, is_predicted: isPredicted }) {
  const { label, colour } = STANDINGS.find(({ key }) => key === standing);
  return el(
    "div",
    { id: "verdict", style: { borderColor: colour, minHeight: `${verdictPixels}px` } },
    el("b", {}, el("bdi", {}, nameOf(chosen.player)), `: ${isRelevant && standing === "not_relevant" ? "not sent yet" : label}`),
    el("p", {}, `${sentence[0].toUpperCase()}${sentence.slice(1)}.`),
    isPredicted && el("p", {}, "It is in this player's predicted set, which is sent as one tie in every tick."),
  );
}
