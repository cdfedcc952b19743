// What the user has chosen. It is kept in the URL, so that a view can be reloaded or passed on.

const text = (value) => value || null;
const matching = (pattern) => (value) => value?.match(pattern)?.[0] ?? null;
const digits = matching(/^\d{1,19}$/);
const number = (value) => digits(value) && Number(value);

// How each choice is read from the URL. Null is the default, and is left out. Ids are strings.
const READERS = {
  player: digits,
  actor: text,
  tab: matching(/^(find|profile)$/),
  columns: text,
  sort: text,
  filter: text,
  find: text,
  only: matching(/^(held|waiting|predicted)$/),
  skip: (value) => number(value) || null,
  plane: matching(/^(xy|xz|yz)$/),
  // Of a replay.
  tick: number,
};
// A change to one of these is a step that Back undoes.
const STEPS = ["player", "actor", "tab"];
// Browsers limit how often the URL may change.
const SAVE_PAUSE_MS = 400;

// Turns texts into choices, leaving out what is not one.
export function parse(texts) {
  const keys = Object.keys(texts).filter((key) => Object.hasOwn(READERS, key));
  return Object.fromEntries(keys.map((key) => [key, READERS[key](texts[key])]));
}

function inUrl() {
  const saved = new URLSearchParams(location.hash.slice(1));
  return parse(Object.fromEntries(Object.keys(READERS).map((key) => [key, saved.get(key)])));
}

export const chosen = {
  ...inUrl(),
  // The tick that the map has got to, once it has caught up and rests there.
  restingTick: null,
  isPlaying: false,
};

// What the server last said, for the parts of the page that did not ask.
export const known = { overview: null, names: new Map(), actor: null, sharers: [] };

export const nameOf = (player) => known.names.get(player) ?? `player ${player}`;

// The bits of the chosen actor's id. A click on the map knows only those, and a URL only its label.
export const chosenActorId = () => known.actor?.id ?? matching(/^\d+$/)(chosen.actor);

export function urlWith(changes) {
  const all = { ...chosen, ...changes };
  const kept = Object.keys(READERS).filter((key) => all[key] !== null);
  return `#${new URLSearchParams(kept.map((key) => [key, all[key]]))}`;
}

const listeners = [];
let [saving, savedAt] = [null, -Infinity];

export function onChange(keys, listener) {
  listeners.push({ keys, listener });
}

// Whenever the URL has changed.
export const onSave = (listener) => onChange(["url"], listener);

export function choose(changes) {
  const changed = differing(changes);
  const isStep = changed.some((key) => STEPS.includes(key));
  if (isStep) {
    // The entry that is being left gets what was still to be saved.
    if (saving !== null) save();
    history.pushState(null, "", urlWith(changes));
  }
  apply(changes);
  if (isStep) tell(["url"]);
  else if (changed.some((key) => key in READERS)) saveSoon();
}

// Gives the chosen actor another name, which is no new choice.
export function renameActor(actor) {
  if (actor === chosen.actor) return;
  chosen.actor = actor;
  save();
}

addEventListener("popstate", () => {
  clearTimeout(saving);
  saving = null;
  apply(inUrl());
  tell(["url"]);
});

const differing = (changes) => Object.keys(changes).filter((key) => chosen[key] !== changes[key]);

function apply(changes) {
  const changed = differing(changes);
  Object.assign(chosen, changes);
  // No answer may be shown under a choice that it was not for.
  if (changed.includes("actor")) known.actor = null;
  if (changed.includes("player")) [known.actor, known.sharers] = [known.actor && { ...known.actor, verdict: null }, []];
  tell(changed);
}

function tell(changed) {
  for (const { keys, listener } of listeners) if (keys.some((key) => changed.includes(key))) listener();
}

function saveSoon() {
  const waitMs = savedAt + SAVE_PAUSE_MS - performance.now();
  if (waitMs <= 0) save();
  else saving ??= setTimeout(save, waitMs);
}

function save() {
  clearTimeout(saving);
  [saving, savedAt] = [null, performance.now()];
  history.replaceState(null, "", urlWith({}));
  tell(["url"]);
}
