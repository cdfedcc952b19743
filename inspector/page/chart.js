// One chart of the last minute.

import { brief, colour, dim, el, fitted, roundUp, show, swatch } from "./dom.js";

export const SPAN_SECONDS = 60;
const LEAST_SPAN_SECONDS = 10;
const TOPS = [1, 2, 3, 4, 6, 8];
const AXIS_PIXELS = 34;
// The part of the width that an arrow key moves by.
const KEY_STEP = 1 / 30;

export class Chart {
  // Where the pointer is, as a part of the way from the right edge to the left.
  #pointedAt = null;
  #data = null;

  // `leastTop` keeps noise around zero from filling the chart.
  constructor(parent, title, leastTop) {
    Object.assign(this, { title, leastTop });
    [this.heading, this.keys, this.canvas] = [el("h2", {}), el("div", { class: "keys" }), el("canvas", { tabindex: 0, "aria-label": `${title}. Left and right go through time.` })];
    parent.append(el("figure", {}, this.heading, this.keys, this.canvas));
    this.canvas.onpointermove = ({ offsetX }) => {
      this.#point(1 - (offsetX - AXIS_PIXELS) / (this.canvas.clientWidth - AXIS_PIXELS));
    };
    this.canvas.onpointerleave = this.canvas.onblur = () => this.#point(null);
    this.canvas.onkeydown = ({ key }) => {
      const step = { ArrowLeft: KEY_STEP, ArrowRight: -KEY_STEP }[key];
      if (step) this.#point(Math.min(Math.max((this.#pointedAt ?? 0) + step, 0), 1));
    };
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
  }

  // Each series has a name, a colour, a value for each of `times`, and may be stacked or dotted.
  set(scope, unit, times, series) {
    this.#data = { scope, unit, times, series };
    this.#draw();
  }

  #point(part) {
    this.#pointedAt = part;
    this.#draw();
  }

  #draw() {
    if (!this.#data) return;
    const { scope, unit, times, series } = this.#data;
    const end = times.at(-1);
    const span = Math.min(Math.max(end - times[0] || 0, LEAST_SPAN_SECONDS), SPAN_SECONDS);
    const shown = Math.max(times.findLastIndex((time) => time <= end - span * (this.#pointedAt ?? 0)), 0);
    const when = this.#pointedAt !== null && times.length > 0 && `, ${Math.round(end - times[shown])} s ago`;
    show(this.heading, el("span", {}, this.title, " ", dim(unit, when, ",")), el("bdi", { class: "dim name" }, scope));
    const key = (of) => el("span", {}, swatch(of.colour), ` ${of.name} `, el("b", {}, brief(of.values[shown])));
    show(this.keys, series.map(key));

    let floor = times.map(() => 0);
    const lines = series.map(({ values, isStacked, isDotted, colour }) => {
      if (!isStacked) return { colour, values, isDotted };
      const below = floor;
      floor = values.map((value, at) => below[at] + value);
      return { colour, values: floor, below };
    });
    const context = fitted(this.canvas);
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    const peak = Math.max(...lines.map(({ values }) => usualPeak(values)));
    // A line far above the stack would flatten it.
    const top = roundUp(Math.max(this.leastTop, Math.min(peak, 2 * usualPeak(floor) || Infinity)), TOPS);
    const x = (at) => width - ((end - times[at]) / span) * (width - AXIS_PIXELS);
    const y = (value) => height - 15 - (Math.min(value, 2 * top) / top) * (height - 21);

    context.clearRect(0, 0, width + 1, height + 1);
    Object.assign(context, { textAlign: "right", textBaseline: "middle", lineJoin: "round", lineWidth: 1.5 });
    for (const value of [0, top / 2, top]) {
      context.fillStyle = colour("line");
      context.fillRect(AXIS_PIXELS, Math.round(y(value)), width, 1);
      context.fillStyle = colour("dim");
      context.fillText(String(Number(value.toPrecision(3))), AXIS_PIXELS - 5, y(value));
    }
    context.fillText("now", width, height - 6);
    context.textAlign = "left";
    context.fillText(`${Math.round(span)} s ago`, AXIS_PIXELS, height - 6);
    context.save();
    context.beginPath();
    context.rect(AXIS_PIXELS, 0, width, height);
    context.clip();
    for (const { values, below, isDotted, colour } of lines) {
      context.fillStyle = context.strokeStyle = colour;
      if (isDotted) {
        values.forEach((value, at) => context.fillRect(x(at) - 2, Math.max(y(value), 1) - 1, 2, 2));
        continue;
      }
      context.beginPath();
      values.forEach((value, at) => {
        // A line has a gap where nothing was measured.
        const isJoined = below || Number.isFinite(values[at - 1]);
        if (Number.isFinite(value)) context[isJoined ? "lineTo" : "moveTo"](x(at), y(value));
      });
      if (!below) context.stroke();
      else {
        for (let at = below.length - 1; at >= 0; at--) context.lineTo(x(at), y(below[at]));
        context.fill();
      }
    }
    context.fillStyle = colour("text");
    if (when) context.fillRect(x(shown), 0, 1, height);
    context.restore();
  }
}

// The scale leaves out a rare spike, which runs off the top, so that the rest stays readable.
function usualPeak(values) {
  const sorted = values.filter(Number.isFinite).sort((one, other) => one - other);
  return Math.max(sorted[Math.floor(0.93 * (sorted.length - 1))] ?? 0, 0) * 1.1;
}
