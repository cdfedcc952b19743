// The chosen player: its connection, its inputs, and what decides which actors it gets.

import { isOutdated } from "./columns.js";
import { brief, bytes, counted, dim, el, facts, fixed, hint, length } from "./dom.js";
import { actorLink, commaList, link, playerLink } from "./links.js";
import { chosen, known, nameOf } from "./state.js";
import { WAITING } from "./status.js";

const NOTES = {
  local: "It plays on the server's machine, so it has no connection and holds every actor.",
  suspended: "Its connection is lost. The server keeps its place, in case it resumes.",
};

const marked = (isMarked, ...text) => el("span", { class: isMarked && "warn" }, text);
const findLink = (only, text) => link({ tab: "find", only, find: "", skip: "" }, text);
const isEmpty = (list) => list.first.length === 0;

export function playerDetails(player, isAnswered) {
  const title = el("h2", {}, el("bdi", {}, nameOf(chosen.player)), player?.name && [" ", dim(`player ${player.id}`)]);
  const close = el("button", { "data-player": "", "aria-label": "Choose no player" }, "×");
  const heading = el("div", { class: "heading" }, title, close);
  if (!isAnswered) return [heading, hint(WAITING)];
  if (!player) return [heading, hint("It is not in the game now.")];
  const { connection, now, inputs, interest } = player;
  // The links come first, where rows that come and go do not move them.
  const rows = [
    ...player.actors.map(([what, link]) => [what, actorLink(link)]),
    ...(connection ? [...holdings(connection), ...traffic(connection, now)] : []),
    ...(inputs ? inputRows(inputs, now) : []),
    ...(interest ? interestRows(interest) : []),
    ...(connection ? [...calls(connection), ...client(player)] : []),
  ];
  return [heading, player.note && hint(NOTES[player.note]), facts(rows)];
}

function holdings({ actors_held: held, actors_waiting: waiting, actors_waiting_for_ties: tied, longest_wait_ticks: ticks }) {
  const wait = waiting > 0 && `, up to ${counted(ticks, "tick")}`;
  return [
    ["holds", findLink("held", counted(held, "actor"))],
    ["waiting", findLink("waiting", marked(waiting + tied > 0, counted(waiting, "actor"), wait, tied > 0 && `; ${fixed(tied)} for a tie`))],
  ];
}

function traffic({ budget_bytes_per_second: budget, silent_seconds: silence }, now) {
  const silent = el("span", { class: "bad" }, `unknown: silent for ${fixed(silence)} s`);
  return [
    ["round trip", silence ? silent : `${brief(now.roundTripMs)} ms, ${fixed(now.lossPercent, 1)}% lost`],
    ["down, up", `${bytes(now.down)}/s, ${bytes(now.up)}/s`],
    ["budget", budget === null ? dim("no limit") : marked(now.budgetPercent > 95, `${fixed(now.budgetPercent)}% of ${bytes(budget)}/s`)],
  ];
}

function inputRows({ received, missed, rewinds, clamped_rewinds: clamped }, now) {
  const lately = now?.missedPercent > 0 && `, ${fixed(now.missedPercent)}% now`;
  return [
    received + missed > 0 && ["inputs", marked(lately, `${fixed(missed)} of ${fixed(received + missed)} missed`, lately)],
    rewinds > 0 && ["rewinds", marked(clamped > 0, `${fixed(clamped)} of ${fixed(rewinds)} clamped`)],
  ];
}

function interestRows({ groups, levels, lacked_levels: lacked, predicted, named_predicted: named, prediction_distance: distance }) {
  const rules = [named > 0 && `${fixed(named)} named`, distance !== null && `those within ${length(distance)}`].filter(Boolean);
  return [
    rules.length > 0 && ["predicted set", findLink("predicted", [counted(predicted, "actor"), dim(`: ${rules.join(", and ")}`)])],
    !isEmpty(groups) && ["groups", commaList(groups)],
    !isEmpty(levels) && ["levels", commaList(levels)],
    !isEmpty(lacked) && ["lacks levels", commaList(lacked)],
  ];
}

function calls(connection) {
  const { loans, requests_asked: asked, requests_owed: owed } = connection;
  const drops = connection.dropped_calls.map(([reason, count]) => `${fixed(count)} ${reason.replaceAll("_", " ")}`);
  const writes = connection.writes.filter(([, count]) => count > 0).map(([fate, count]) => `${fixed(count)} ${fate}`);
  const queues = [
    [connection.reliable_queue_bytes, `reliable (${counted(connection.unconfirmed_calls, "call")})`],
    [connection.unreliable_queue_bytes, "unreliable"],
    [connection.state_queue_bytes, "of state"],
  ].filter(([count]) => count > 0);
  return [
    loans > 0 && ["borrows", counted(loans, "component")],
    writes.length > 0 && ["writes", writes.join(", ")],
    ["open requests", `${fixed(asked)} to it, ${fixed(owed)} from it`],
    ["dropped calls", drops.length > 0 ? marked(true, drops.join(", ")) : dim("none")],
    ["queued", queues.map(([count, what]) => `${bytes(count)} ${what}`).join(", ") || dim("nothing")],
  ];
}

function client(player) {
  const { transport, revision, datagram_bytes: datagram, is_path_narrow: isNarrow } = player.connection;
  return [
    ["transport", transport],
    ["datagrams", marked(isNarrow, `up to ${fixed(datagram)} B`, isNarrow && ": its path drops larger ones")],
    revision !== null && ["revision", marked(isOutdated(player), revision, isOutdated(player) && `, behind the server's ${known.overview.revision}`)],
    known.sharers.length > 0 && ["shares with", known.sharers.map(playerLink)],
  ];
}
