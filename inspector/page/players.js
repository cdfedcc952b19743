// The list of players, and the chosen one's connection.

import { get, poll } from "./api.js";
import { HISTORY_SECONDS, rates, showPlayerCharts } from "./charts.js";
import { actorLink, brief, byId, bytes, counted, dim, el, facts, fixed, hint, show } from "./dom.js";
import { chosen, known, nameOf, onChange } from "./state.js";

const COLUMNS = [
  { heading: "name", title: "Sort in the order of joining", value: (row) => -row.id },
  { heading: "ms", title: "Round-trip time", value: (row) => row.now?.roundTripMs, digits: 0 },
  { heading: "loss %", title: "Packets to it that were lost", value: (row) => row.now?.lossPercent, digits: 1 },
  { heading: "kB/s", title: "Sent to it", value: (row) => row.now?.down / 1e3, digits: 1 },
];

// The counts of each player's connection over the last minute.
let histories = new Map();
let players = { count: 0, listed: [] };
let sortedBy = 0;

export function startPlayers() {
  poll(500, ["player", "restingTick"], async () => {
    players = await get("players");
    known.names = new Map(players.listed.map(({ id, name }) => [String(id), name]));
    histories = new Map(players.listed.map((player) => [String(player.id), extended(player)]));
    render();
  });
  onChange(["player"], render);
  byId("player-filter").oninput = render;
  byId("players").onclick = ({ target }) => {
    sortedBy = target.closest("th")?.cellIndex ?? sortedBy;
    render();
  };
}

function extended({ id, connection }) {
  if (!connection) return [];
  const old = histories.get(String(id)) ?? [];
  // A player that has resumed is on a new connection, which counts from zero.
  const isSame = old.at(-1)?.bytes_sent <= connection.bytes_sent;
  const isKept = ({ seconds }) => seconds > players.seconds - HISTORY_SECONDS && seconds < players.seconds;
  return [...(isSame ? old.filter(isKept) : []), { ...connection, seconds: players.seconds }];
}

function render() {
  const rows = players.listed.map((player) => {
    const history = histories.get(String(player.id));
    return { ...player, now: history.length > 0 && rates(history, history.length - 1) };
  });
  const filter = byId("player-filter").value.toLowerCase();
  const matching = rows.filter(({ id, name }) => `${name ?? ""} player ${id}`.toLowerCase().includes(filter));
  const key = (row) => COLUMNS[sortedBy].value(row) || 0;
  matching.sort((one, other) => key(other) - key(one));
  const columns = known.overview.replay ? [] : COLUMNS;
  const heading = ({ heading, title }, at) => el("th", { title, "aria-sort": at === sortedBy && "other" }, heading);
  const unlisted = players.count - rows.length;
  const note = players.count === 0 ? "Nobody is playing." : unlisted > 0 && `and ${fixed(unlisted)} more: click a pawn`;
  show(
    byId("players"),
    el("tr", {}, columns.map(heading)),
    matching.map((row) => listRow(row, columns.slice(1))),
    note && el("tr", {}, el("td", { colspan: columns.length }, dim(note))),
  );

  const player = rows.find(({ id }) => String(id) === chosen.player);
  byId("connection").hidden = chosen.player === null;
  show(byId("connection"), chosen.player !== null && details(player));
  showPlayerCharts(player?.connection ? histories.get(chosen.player) : null);
}

function listRow(row, columns) {
  const figure = ({ value, digits }) => el("td", {}, fixed(value(row), digits));
  const isStarved = row.connection?.actors_waiting > 0;
  return el(
    "tr",
    { "data-player": row.id, "aria-selected": String(String(row.id) === chosen.player), tabindex: 0 },
    el("td", { title: nameOf(row.id) }, el("bdi", {}, nameOf(row.id))),
    row.note ? el("td", { colspan: columns.length }, dim(row.note)) : columns.slice(0, -1).map(figure),
    row.connection && el("td", { class: isStarved && "warn", title: isStarved && "Actors wait for budget" }, fixed(row.now.down / 1e3, 1)),
  );
}

function details(player) {
  const title = el("h2", {}, el("bdi", {}, nameOf(chosen.player)), player?.name && [" ", dim(`player ${player.id}`)]);
  const close = el("button", { "data-player": "", "aria-label": "Choose no player" }, "×");
  const heading = el("div", { class: "heading" }, title, close);
  if (!player) return [heading, hint("It is not in the game now.")];
  const actors = player.actors.map(([what, link]) => [what, actorLink(link)]);
  return [heading, facts([...(player.connection ? figures(player.connection, player.now) : []), ...actors])];
}

function figures(link, now) {
  const marked = (isMarked, ...text) => el("span", { class: isMarked && "warn" }, text);
  const budget = link.budget_bytes_per_second;
  const wait = link.actors_waiting > 0 && `, for up to ${counted(link.longest_wait_ticks, "tick")}`;
  const drops = link.dropped_calls.map(([reason, count]) => `${fixed(count)} ${reason.replaceAll("_", " ")}`);
  const queues = [
    [link.reliable_queue_bytes, `reliable (${counted(link.unconfirmed_calls, "call")})`],
    [link.unreliable_queue_bytes, "unreliable"],
    [link.state_queue_bytes, "of state"],
  ].filter(([count]) => count > 0);
  const writes = link.writes.filter(([, count]) => count > 0).map(([fate, count]) => `${fixed(count)} ${fate}`);
  return [
    ["round trip", `${brief(now.roundTripMs)} ms, ${fixed(now.lossPercent, 1)}% lost`],
    ...(link.revision === null ? [] : [["revision", String(link.revision)]]),
    ["down, up", `${bytes(now.down)}/s, ${bytes(now.up)}/s`],
    ["open requests", `${fixed(link.requests_asked)} to it, ${fixed(link.requests_owed)} from it`],
    ["budget", budget === null ? dim("no limit") : marked(now.budgetPercent > 95, `${fixed(now.budgetPercent)}% of ${bytes(budget)}/s`)],
    ["holds", `${counted(link.actors_held, "actor")} in all${link.levels > 0 ? `, and ${counted(link.levels, "level")}` : ""}`],
    ...(link.loans + writes.length === 0 ? [] : [["writes", [counted(link.loans, "loan"), ...writes].join(", ")]]),
    ["waiting", marked(wait, fixed(link.actors_waiting), wait)],
    ["dropped calls", drops.length > 0 ? marked(true, drops.join(", ")) : dim("none")],
    ["queued", queues.map(([count, what]) => `${bytes(count)} ${what}`).join(", ") || dim("nothing")],
  ];
}
