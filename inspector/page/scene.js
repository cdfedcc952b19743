// Every actor's place, as `Map::encode` writes it.

import { parseJson } from "./api.js";
import { PALETTE, colour } from "./dom.js";

// In the order of `Standing`.
export const STANDINGS = [
  ["not_relevant", "not relevant"],
  ["held", "held"],
  ["lingering", "lingering"],
  ["waiting", "waiting for budget"],
  ["waiting_for_tie", "waiting for a tie"],
].map(([key, label]) => ({ key, label, colour: colour(key) }));

// A kind keeps the colour that it got when it was first on the map.
const kindColours = new Map();

export class Scene {
  constructor(buffer) {
    const headerBytes = new DataView(buffer).getUint32(0, true);
    Object.assign(this, parseJson(new TextDecoder().decode(new Uint8Array(buffer, 8, headerBytes))));
    let offset = 8 + headerBytes;
    const next = (Type) => {
      const array = new Type(buffer, offset, this.count);
      offset += array.byteLength;
      return array;
    };
    this.ids = next(BigUint64Array);
    this.offsets = [next(Float32Array), next(Float32Array), next(Float32Array)];
    this.kindOf = next(Uint16Array);
    this.standingOf = next(Uint8Array);
    this.#findPredicted();
    this.#classify();
  }

  // Takes out what was true only of the player that it was asked for.
  forgetPlayer() {
    [this.has_standings, this.predictedLocations] = [false, []];
    this.#classify();
  }

  #findPredicted() {
    const predicted = new Set(this.predicted.map(BigInt));
    this.predictedLocations = [];
    for (let row = 0; predicted.size > 0 && row < this.count; row++) {
      // Only what the player holds can be among them, and this spares a BigInt for each of the rest.
      const isPredicted = this.standingOf[row] > 0 && predicted.has(this.ids[row]);
      if (isPredicted && this.isPlaced(row)) this.predictedLocations.push(this.location(row));
    }
  }

  // Sorts the dots into what they are coloured by.
  #classify() {
    this.classOf = this.has_standings ? this.standingOf : this.kindOf;
    const classes = this.has_standings ? STANDINGS : this.kinds.map((label) => ({ label }));
    this.classes = classes.map((of) => ({ ...of, count: 0, placed: 0 }));
    for (let row = 0; row < this.count; row++) {
      const of = this.classes[this.classOf[row]];
      of.count++;
      if (this.isPlaced(row)) of.placed++;
    }
    for (const kind of this.classes.filter((of) => !of.colour && of.placed > 0)) {
      if (!kindColours.has(kind.label)) kindColours.set(kind.label, PALETTE[kindColours.size % PALETTE.length]);
      kind.colour = kindColours.get(kind.label);
    }
  }

  isPlaced(row) {
    return Number.isFinite(this.offsets[0][row] + this.offsets[1][row] + this.offsets[2][row]);
  }

  location(row) {
    return this.origin.map((origin, axis) => origin + this.offsets[axis][row]);
  }

  locationOf(actor) {
    const row = actor === null ? -1 : this.ids.indexOf(BigInt(actor));
    return row >= 0 && this.isPlaced(row) ? this.location(row) : null;
  }

  viewersOf(player) {
    const own = this.viewers.filter((viewer) => viewer.player === player);
    return own.map((viewer) => viewer.at).filter((at) => at.every(Number.isFinite));
  }

  // The least and the most on each axis, or null if no actor is anywhere.
  bounds() {
    const bounds = this.offsets.map((offsets, axis) => {
      let [least, most] = [Infinity, -Infinity];
      for (let row = 0; row < this.count; row++) {
        if (!this.isPlaced(row)) continue;
        least = Math.min(least, offsets[row]);
        most = Math.max(most, offsets[row]);
      }
      return [this.origin[axis] + least, this.origin[axis] + most];
    });
    return bounds.flat().every(Number.isFinite) ? bounds : null;
  }
}
