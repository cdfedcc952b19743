// Asking the server. Each part of the page has one request out at most, so a slow link or a slow
// browser gets fewer updates and never a backlog.

import { chosen, onChange } from "./state.js";
import { failures, noteOutcome, noteRequest, showStatus } from "./status.js";

const RETRY_MS = 1000;
// Longer than the server waits for a tick or a seek.
const TIMEOUT_MS = 30_000;

// The server could not make sense of what the user typed.
export class BadRequest extends Error {}

// Seeking back is slow, so while a replay moves, the map leads and the rest take its tick.
let mapTick = null;

export async function get(path, parameters = {}) {
  if (path === "map") mapTick = chosen.tick;
  const all = Object.entries({ player: chosen.player, tick: mapTick ?? chosen.tick, ...parameters });
  const url = `api/${path}?${new URLSearchParams(all.filter(([, value]) => value !== null))}`;
  noteRequest();
  const { status, body } = await load(url, path === "map");
  noteOutcome(status < 500);
  if (status === 200) return body;
  throw status === 400 ? new BadRequest(body.trim()) : new Error(body.trim());
}

// A restored server gives its players ids that a number would round, so all ids are kept as text.
export function parseJson(text) {
  const isId = (key) => key === "id" || key === "player";
  return JSON.parse(text, (key, value, context) => (isId(key) && typeof value === "number" ? (context?.source ?? String(value)) : value));
}

async function load(url, isBinary) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const body = await (!response.ok ? response.text() : isBinary ? response.arrayBuffer() : response.text().then(parseJson));
    return { status: response.status, body };
  } catch ({ name }) {
    return { status: 503, body: name === "TimeoutError" ? "the server does not answer" : "the server is gone" };
  }
}

// Returns a test of whether these choices are still what they are now.
export function whileSame(keys) {
  const before = { ...chosen };
  return () => keys.every((key) => chosen[key] === before[key]);
}

// Runs `update` again and again while the page can be seen, and at once when one of the choices in
// `keys` changes. A replay at rest changes only with the choices.
export async function poll(periodMs, keys, update) {
  let isDue = true;
  let wake = () => {};
  onChange(keys, () => {
    isDue = true;
    wake();
  });
  for (;;) {
    const start = performance.now();
    if (!document.hidden && (isDue || chosen.restingTick === null || failures.has(update))) {
      isDue = false;
      await update().then(() => failures.delete(update), (error) => failures.set(update, error.message));
      showStatus();
    }
    if (isDue && !document.hidden) continue;
    const waitMs = failures.has(update) ? RETRY_MS : start + periodMs - performance.now();
    await new Promise((resolve) => setTimeout((wake = resolve), waitMs));
  }
}
