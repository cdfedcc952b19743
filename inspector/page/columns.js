// The columns of the list of players. Each gives a row's value, which is NaN or undefined if it has none.

import { fixed } from "./dom.js";
import { known, nameOf } from "./state.js";

const figure = (key, heading, title, digits, value, isWarning) => ({ key, heading, title, value, isWarning, text: (row) => fixed(value(row), digits) });
const words = (key, heading, title, value) => ({ key, heading, title, value, isText: true, text: (row) => value(row) ?? "–" });

export const NAME = words("name", "name", "Name", (row) => nameOf(row.id));

export const isOutdated = (row) => row.connection?.revision != null && row.connection.revision < known.overview.revision;

// In sets that each fit a narrow window.
export const COLUMN_SETS = {
  network: [
    figure("round-trip", "ms", "Round-trip time", 0, (row) => row.now?.roundTripMs),
    figure("loss", "loss %", "Packets to it that were lost", 1, (row) => row.now?.lossPercent),
    figure("down", "kB/s", "Sent to it", 1, (row) => row.now?.down / 1e3),
    figure("waiting", "waiting", "Actors whose update waits for budget or for a tie", 0, (row) => row.connection?.actors_waiting, (row) => row.connection?.actors_waiting > 0),
  ],
  input: [
    figure("up", "kB/s up", "Received from it", 1, (row) => row.now?.up / 1e3),
    figure("missed", "missed %", "Its latest steps that had no input", 1, (row) => row.now?.missedPercent, (row) => row.now?.missedPercent > 0),
    figure("clamped", "clamped", "Rewinds that the limit has cut short", 0, (row) => row.inputs?.clamped_rewinds, (row) => row.inputs?.clamped_rewinds > 0),
  ],
  client: [
    words("transport", "transport", "The transport that it is connected by", (row) => row.connection?.transport),
    figure("revision", "revision", "The revision of the protocol that it speaks", 0, (row) => row.connection?.revision ?? NaN, isOutdated),
  ],
};

// `sort` is a column's key, after a minus sign for the largest first. Rows without a value come last,
// and equal ones stay in the order of joining.
export function sorted(rows, sort) {
  const sign = sort?.startsWith("-") ? -1 : 1;
  const column = [NAME, ...Object.values(COLUMN_SETS).flat()].find(({ key }) => key === sort?.replace(/^-/, ""));
  if (!column) return rows;
  const lacks = (value) => value == null || Number.isNaN(value);
  const compare = column.isText ? new Intl.Collator("en", { numeric: true }).compare : (one, other) => one - other;
  return rows.toSorted((...pair) => {
    const [one, other] = pair.map(column.value);
    return lacks(one) || lacks(other) ? lacks(one) - lacks(other) : sign * compare(one, other);
  });
}
