// Whether what the page shows is current.

import { byId, fixed, show } from "./dom.js";
import { known } from "./state.js";

// What stands in for an answer that has yet to come.
export const WAITING = "Waiting for the server…";

const PATIENCE_MS = 2000;
// A server answers at the end of a tick.
const PATIENCE_TICKS = 3;

// The last error of each part of the page that has one.
export const failures = new Map();
let requestsOut = 0;
// Since when the page has asked in vain. A process that is stopped gives no error, only silence.
let waitingSince = null;

export function noteRequest() {
  requestsOut++;
  waitingSince ??= performance.now();
}

export function noteOutcome(isAnswered) {
  requestsOut--;
  if (isAnswered) waitingSince = requestsOut > 0 ? performance.now() : null;
}

export function showStatus() {
  const { replay, ticks_per_second: rate = Infinity } = known.overview ?? {};
  const waitedMs = performance.now() - (waitingSince ?? Infinity);
  const isOverdue = waitedMs > Math.max(PATIENCE_MS, (1e3 * PATIENCE_TICKS) / rate);
  const [failure] = failures.values();
  const trouble = failure ?? (isOverdue && (replay ? "waiting for the replay" : "the server does not answer"));
  const age = isOverdue && known.overview && !replay && `: this is ${fixed(waitedMs / 1e3)} s old`;
  document.body.classList.toggle("stalled", Boolean(trouble));
  show(byId("status"), trouble ? [trouble, age] : !known.overview ? "connecting" : replay ? "replay" : "live");
}

setInterval(showStatus, 250);
