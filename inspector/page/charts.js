// Tick time, bandwidth, round-trip time and loss: of the server, or of the chosen player.

import { Chart, SPAN_SECONDS } from "./chart.js";
import { PALETTE, byId, colour } from "./dom.js";
import { chosen, nameOf } from "./state.js";

// Loss is taken over longer than bytes, since a second has few packets.
const [BYTES_SECONDS, LOSS_SECONDS] = [0.9, 2.9];
export const HISTORY_SECONDS = SPAN_SECONDS + LOSS_SECONDS + 1;

const [tickTime, bandwidth, roundTrip, loss] = [
  ["Tick time", 0.02],
  ["Bandwidth", 1],
  ["Round trip", 10],
  ["Loss", 1],
].map(([title, leastTop]) => new Chart(byId("charts"), title, leastTop));

let samples = [];
let playerHistory = null;

// The rates at one point of a history of counts.
export function rates(history, at) {
  const now = history[at];
  const ratio = (seconds, part, whole) => {
    let from = at;
    while (from > 0 && now.seconds - history[from].seconds < seconds) from--;
    return Math.max(now[part] - history[from][part], 0) / (now[whole] - history[from][whole]);
  };
  // A connection keeps the last round trip that it measured, and gives no verdicts, while it is silent.
  const ifHeard = (value) => (now.silent_seconds ? NaN : value);
  return {
    down: ratio(BYTES_SECONDS, "bytes_sent", "seconds"),
    up: ratio(BYTES_SECONDS, "bytes_received", "seconds"),
    ticksPerSecond: ratio(LOSS_SECONDS, "ticks", "seconds"),
    budgetPercent: 100 * ratio(BYTES_SECONDS, "bytes_charged", "bytes_budgeted"),
    lossPercent: ifHeard(100 * ratio(LOSS_SECONDS, "packets_lost", "packets_judged")),
    missedPercent: 100 * ratio(LOSS_SECONDS, "missed_inputs", "steps"),
    roundTripMs: ifHeard(1e3 * (now.round_trip_seconds ?? NaN)),
  };
}

// The last sample is asked for again. If it has changed, this is another server.
export const firstWantedSample = () => samples.at(-1)?.number ?? 0;

// Returns how many ticks the server makes in a second.
export function showServerCharts({ samples: fresh, steps }) {
  const isSameServer = fresh[0]?.number > firstWantedSample() || fresh[0]?.seconds === samples.at(-1)?.seconds;
  const all = [...(isSameServer ? samples.filter(({ number }) => number < fresh[0]?.number) : []), ...fresh];
  samples = all.filter(({ seconds }) => seconds > all.at(-1).seconds - HISTORY_SECONDS);

  const later = samples.slice(1);
  const stacked = steps.map((name, step) => ({
    name,
    colour: PALETTE[step % PALETTE.length],
    isStacked: true,
    values: later.map((now, at) => (1e3 * (now.step_seconds[step] - samples[at].step_seconds[step])) / (now.ticks - samples[at].ticks)),
  }));
  const mean = later.map((_, at) => stacked.reduce((sum, { values }) => sum + values[at], 0));
  tickTime.set("by step", "ms", later.map(({ seconds }) => seconds), [
    ...stacked,
    { name: "mean", colour: colour("text"), values: mean },
    { name: "longest", colour: colour("dim"), isDotted: true, values: later.map((now) => 1e3 * now.longest_tick_seconds) },
  ]);
  showTraffic();
  return samples.length > 1 ? rates(samples, samples.length - 1).ticksPerSecond : NaN;
}

export function showPlayerCharts(history) {
  playerHistory = history;
  showTraffic();
}

function showTraffic() {
  const history = playerHistory ?? samples;
  const scope = playerHistory ? nameOf(chosen.player) : "all players";
  const points = history.map((counts, at) => ({ ...counts, ...rates(history, at) })).slice(1);
  const times = points.map(({ seconds }) => seconds);
  const series = (name, colour, value) => ({ name, colour, values: points.map(value) });
  const [unit, size] = points.at(-1)?.down > 2e6 ? ["MB/s", 1e6] : ["kB/s", 1e3];
  bandwidth.set(scope, unit, times, [
    series("down", PALETTE[0], ({ down }) => down / size),
    series("up", PALETTE[1], ({ up }) => up / size),
  ]);
  roundTrip.set(scope, "ms", times, [
    ...(playerHistory ? [] : [series("longest", colour("not_relevant"), (of) => 1e3 * (of.longest_round_trip_seconds ?? NaN))]),
    series(playerHistory ? "smoothed" : "mean", PALETTE[2], ({ roundTripMs }) => roundTripMs),
  ]);
  loss.set(scope, "%", times, [series("of packets sent", colour("bad"), ({ lossPercent }) => lossPercent)]);
}
