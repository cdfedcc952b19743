// The list of players.

import { get, poll } from "./api.js";
import { HISTORY_SECONDS, rates, showPlayerCharts } from "./charts.js";
import { COLUMN_SETS, NAME, sorted } from "./columns.js";
import { byId, dim, el, fixed, isInUse, show } from "./dom.js";
import { playerLink } from "./links.js";
import { playerDetails } from "./player.js";
import { choose, chosen, known, nameOf, onChange } from "./state.js";

// A pointer can rest on the list for days, while players come and go.
const MOST_LEFT_ROWS = 200;

// The counts of each player's connection over the last minute.
let histories = new Map();
let players = null;
// The player that was chosen when they were asked for. Only that one comes with all its details.
let detailed = null;
// The ids of the rows, as they are shown.
let order = null;
let seeksChosen = true;

export function startPlayers() {
  poll(500, ["player", "restingTick"], async () => {
    const { player } = chosen;
    players = await get("players");
    detailed = player;
    known.names = new Map(players.listed.map(({ id, name }) => [id, name]));
    histories = new Map(players.listed.map((player) => [player.id, extended(player)]));
    render();
  });
  onChange(["player"], () => {
    seeksChosen = !isInUse(byId("players"));
    render();
  });
  onChange(["sort", "filter", "columns"], () => {
    order = null;
    render();
  });
  byId("player-filter").oninput = ({ target }) => choose({ filter: target.value || null });
  byId("columns").onchange = ({ target }) => choose({ columns: target.selectedIndex > 0 ? target.value : null });
}

function extended({ id, connection, inputs }) {
  if (!connection) return [];
  const old = histories.get(id) ?? [];
  // A player that has resumed is on a new connection, which counts from zero.
  const isSame = old.at(-1)?.bytes_sent <= connection.bytes_sent;
  const isKept = ({ seconds }) => seconds > players.seconds - HISTORY_SECONDS && seconds < players.seconds;
  const steps = { missed_inputs: inputs?.missed, steps: inputs?.received + inputs?.missed };
  return [...(isSame ? old.filter(isKept) : []), { ...connection, ...steps, seconds: players.seconds }];
}

function render() {
  if (!players) return;
  const rows = players.listed.map((player) => {
    const history = histories.get(player.id);
    return { ...player, now: history.length > 0 ? rates(history, history.length - 1) : null };
  });
  const player = rows.find(({ id }) => id === chosen.player);
  const isSharer = (other) => other !== player && other.connection?.slot === player.connection.slot;
  known.sharers = player?.connection ? rows.filter(isSharer).map(({ id }) => id) : [];
  byId("connection").hidden = chosen.player === null;
  show(byId("connection"), chosen.player !== null && playerDetails(player, detailed === chosen.player));
  showPlayerCharts(chosen.player === null ? null : (histories.get(chosen.player) ?? []));
  showList(rows);
  if (seeksChosen) byId("players").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  seeksChosen = false;
}

function showList(rows) {
  const [table, filter] = [byId("players"), byId("player-filter")];
  const set = Object.hasOwn(COLUMN_SETS, chosen.columns) ? chosen.columns : "network";
  const columns = known.overview.replay ? [] : COLUMN_SETS[set];
  if (filter.value !== (chosen.filter ?? "")) filter.value = chosen.filter ?? "";
  if (byId("columns").value !== set) byId("columns").value = set;

  const matching = rows.filter(({ id, name }) => `${name ?? ""} player ${id}`.toLowerCase().includes(filter.value.toLowerCase()));
  const wanted = sorted(matching, chosen.sort).map(({ id }) => id);
  // No row may move from under the pointer or the focus, so one that leaves keeps its place too.
  const isHeld = order !== null && isInUse(table) && order.length < wanted.length + MOST_LEFT_ROWS;
  order = isHeld ? [...new Set([...order, ...wanted])] : wanted;

  const byPlayer = new Map(rows.map((row) => [row.id, row]));
  const tabStop = order.find((id) => id === chosen.player) ?? order[0];
  const unlisted = players.count - rows.length;
  const note = players.count === 0 ? "Nobody is playing." : unlisted > 0 && `and ${fixed(unlisted)} more: click a pawn`;
  show(
    table,
    el("tr", {}, [NAME, ...columns].map(heading)),
    order.map((id) => listRow(byPlayer.get(id) ?? { id, note: "left" }, columns, id === tabStop)),
    note && el("tr", {}, el("td", { colspan: columns.length + 1, class: "note" }, dim(note))),
  );
}

// Each click goes on from the usual order to its reverse, and then to the order of joining.
function heading({ key, heading, title, isText }) {
  const turns = isText ? [key, `-${key}`] : [`-${key}`, key];
  const way = { [key]: "ascending", [`-${key}`]: "descending" }[turns.find((turn) => turn === chosen.sort)];
  return el("th", { "aria-sort": way }, el("button", { title, "data-sort": turns[turns.indexOf(chosen.sort) + 1] ?? "" }, heading));
}

function listRow(row, columns, isTabStop) {
  const anchor = playerLink(row.id);
  Object.assign(anchor, { title: nameOf(row.id), tabIndex: isTabStop ? 0 : -1 });
  const silence = row.connection?.silent_seconds;
  const note = silence ? el("span", { class: "bad" }, `silent for ${fixed(silence)} s`) : row.note && dim(row.note);
  const cell = (column) => el("td", { class: column.isWarning?.(row) && "warn" }, column.text(row));
  return el(
    "tr",
    { class: row.id === chosen.player && "chosen" },
    el("td", { class: row.name ? "name" : "name unnamed" }, anchor),
    note ? el("td", { colspan: columns.length }, note) : columns.map(cell),
  );
}
