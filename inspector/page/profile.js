// The present bandwidth, with the profiler's table of what is sent. The server profiles for as long as
// this keeps asking.

import { get, poll, whileSame } from "./api.js";
import { PALETTE, brief, byId, bytes, colour, el, fixed, hint, show, swatch } from "./dom.js";
import { chosen, nameOf, onChange } from "./state.js";

const COLOURS = { field: PALETTE[0], call: PALETTE[1], reply: PALETTE[3], overhead: colour("dim") };
const WINDOW_SECONDS = 2;

// The server's counts, which only rise, from the start of the window on.
let tables = [];

export function startProfile() {
  const reset = () => {
    tables = [];
    show(byId("profile"), hint("Measuring…"));
  };
  onChange(["tab", "player"], reset);
  reset();
  poll(500, ["tab", "player"], async () => {
    if (chosen.tab !== "profile") return;
    const isCurrent = whileSame(["tab", "player"]);
    const now = await get("profile");
    if (!isCurrent()) return;
    tables = now ? [...tables.filter((old) => isSameRun(old, now)), now] : [];
    while (now && tables[1]?.seconds <= now.seconds - WINDOW_SECONDS) tables.shift();
    const excuse = now ? "Measuring…" : "That player has no connection.";
    show(byId("profile"), now?.ticks > tables[0]?.ticks ? report(tables[0], now) : hint(excuse));
  });
}

// A profiler that is restarted counts from zero, and so does a player who has resumed.
const isSameRun = (old, now) => now.tick - old.tick === now.ticks - old.ticks && old.seconds <= now.seconds;

function report(old, now) {
  const [seconds, ticks] = [now.seconds - old.seconds, now.ticks - old.ticks];
  const keyOf = ({ kind, name }) => `${kind} ${name}`;
  const before = new Map(old.rows.map((row) => [keyOf(row), row.bits]));
  const risen = now.rows.map((row) => ({ ...row, bits: row.bits - (before.get(keyOf(row)) ?? 0) }));
  const rows = risen.filter(({ bits }) => bits > 0).sort((one, other) => other.bits - one.bits);
  const [received, packets] = ["bytes_received", "packets_received"].map((count) => now[count] - old[count]);
  const whom = () => el("bdi", {}, chosen.player === null ? "all players" : nameOf(chosen.player));
  return [
    el("h2", { id: "up" }, `${bytes(received / seconds)}/s from `, whom()),
    hint(packets > 0 && `${fixed(packets / seconds)} packets a second, of ${bytes(received / packets)} on average. `, "Only a client's own profiler can itemize them."),
    el("h2", { id: "down" }, `${bytes(sum(rows) / 8 / seconds)}/s to `, whom()),
    hint(`Over the last ${fixed(seconds, 1)} s. Profiling adds to the tick time while this tab is open.`),
    table(rows, ticks),
  ];
}

const sum = (rows) => rows.reduce((bits, row) => bits + row.bits, 0);

function table(rows, ticks) {
  const total = sum(rows);
  const share = (bits) => (100 * bits) / total || 0;
  const row = ({ kind, name, bits }) => {
    const tone = COLOURS[kind] ?? COLOURS.overhead;
    return el(
      "tr",
      { style: { backgroundImage: `linear-gradient(to right, ${tone}38 ${share(bits)}%, transparent 0)` } },
      el("td", {}, swatch(tone), name, kind === "reply" && " (reply)"),
      el("td", {}, brief(bits / 8 / ticks)),
      el("td", {}, `${fixed(share(bits), 1)}%`),
    );
  };
  const key = ([kind, colour]) => {
    const bits = sum(rows.filter((row) => row.kind === kind));
    return bits > 0 && el("span", {}, swatch(colour), `${kind} ${fixed(share(bits))}%`);
  };
  return [
    el("div", { class: "keys" }, Object.entries(COLOURS).map(key)),
    el("table", {}, el("tr", {}, ["spent on", "B per tick", "share"].map((text) => el("th", {}, text))), rows.map(row)),
  ];
}
