// Links to choices. An element's `data-` attributes say what it chooses, and a link's `href` has the
// whole view that follows, so that it can be copied or opened in another tab.

import { byId, dim, el, fixed, kindName } from "./dom.js";
import { choose, nameOf, onSave, parse, urlWith } from "./state.js";

const CHOOSERS = "[data-actor], [data-player], [data-tab], [data-skip], [data-sort]";

// Choosing an actor shows its tab.
const changesOf = ({ dataset }) => parse(dataset.actor ? { tab: "actor", ...dataset } : dataset);

export function link(choices, ...children) {
  const anchor = el("a", {}, children);
  Object.assign(anchor.dataset, choices);
  anchor.href = urlWith(changesOf(anchor));
  return anchor;
}

// An id as the URL has it, such as 12v1.
export const shortLabel = (label) => label.replace(/^actor /, "");

export function actorLink({ label, kind }) {
  if (kind == null) return dim(`${label} (absent)`);
  return link({ actor: shortLabel(label) }, kindName(kind), " ", dim(shortLabel(label)));
}

export const playerLink = (player) => link({ player }, el("bdi", {}, nameOf(player)));

// The items of one of the server's lists that are cut short.
export function listed({ first, unlisted }, item) {
  return [first.map(item), unlisted > 0 && dim(` and ${fixed(unlisted)} more`)];
}

export const commaList = (list) => listed(list, (name, at) => [at > 0 && ", ", el("bdi", {}, name ?? "(no name)")]);

export function startLinks() {
  const refresh = () => {
    for (const anchor of document.querySelectorAll(`a:is(${CHOOSERS})`)) anchor.href = urlWith(changesOf(anchor));
  };
  onSave(refresh);
  refresh();
  document.addEventListener("click", follow);
  document.addEventListener("keydown", moveInList);
}

function follow(event) {
  const target = event.target.closest(CHOOSERS);
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!target || (opensElsewhere && target.href)) return;
  event.preventDefault();
  const [changes, isTab] = [changesOf(target), target.closest("nav")];
  choose(changes);
  // The link itself may be gone now, and the focus goes on to what it led to.
  if (changes.tab === "find") byId("find-text").focus();
  else if (changes.actor && !isTab) byId("actor").focus();
}

// The arrows, Home and End go through a long list, which Tab would take too long for.
function moveInList(event) {
  const list = event.target.matches("a") && event.target.closest(".list");
  if (!list || event.altKey) return;
  const anchors = [...list.querySelectorAll("a")];
  const at = anchors.indexOf(event.target);
  const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: anchors.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  anchors[to]?.focus();
}
