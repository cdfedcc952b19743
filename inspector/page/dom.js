// Building the page. Every string goes in as a text node or an attribute, never as markup.

export const byId = (id) => document.getElementById(id);

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function el(tag, { style, ...attributes }, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value);
  }
  Object.assign(element.style, style);
  element.append(...nodes(children));
  return element;
}

// Like replaceChildren, but it keeps the nodes that are there, so that a click, the focus or a
// selection outlives an update.
export function show(parent, ...children) {
  morph(parent, el("div", {}, children));
}

function morph(parent, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((node, place) => {
    const old = parent.childNodes[place];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old.isEqualNode(node)) return;
    else if (old.nodeType === Node.TEXT_NODE) old.data = node.data;
    else {
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) {
        if (name === "style") old.style.cssText = value;
        else old.setAttribute(name, value);
      }
      morph(old, node);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

export const dim = (...text) => el("span", { class: "dim" }, text);
export const hint = (...text) => el("p", { class: "dim" }, text);
export const swatch = (colour) => el("i", { class: "swatch", style: { background: colour } });

// A definition list of [term, ...description] rows.
export function facts(rows, kind) {
  const pair = ([term, ...description]) => [el("dt", {}, term), el("dd", {}, description)];
  return el("dl", { class: kind }, rows.filter(Boolean).map(pair));
}

// Whether the pointer or the keyboard's focus is in it, so that its rows must not move.
export const isInUse = (element) => element.matches(":hover, :has(:focus-visible)");

export const kindName = (kind) => kind.replace(/^repnet::/, "");

const rootStyle = getComputedStyle(document.documentElement);
export const colour = (name) => rootStyle.getPropertyValue(`--${name}`).trim();

export const PALETTE = ["#58a6ff", "#f0883e", "#56d4dd", "#f778ba", "#e3d15a", "#7ee787", "#b28cff", "#c9a78a"];

const formats = [0, 1, 2, 3].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);
export const fixed = (value, digits = 0) => (Number.isFinite(value) ? formats[digits].format(value) : "–");
// About three significant digits.
export const brief = (value) => fixed(value, value >= 100 || value === 0 ? 0 : value >= 10 ? 1 : 2);
// A distance in the world.
export const length = (value) => fixed(value, Number.isInteger(value) ? 0 : 2);
export const counted = (count, noun) => `${fixed(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytes(count) {
  if (count >= 1e6) return `${brief(count / 1e6)} MB`;
  return count >= 1e3 ? `${brief(count / 1e3)} kB` : `${fixed(count)} B`;
}

// Matches a canvas's pixels to its box. Returns its context, which counts in CSS pixels.
export function fitted(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((of) => Math.max(1, Math.round(of * devicePixelRatio)));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.font = "11px system-ui, sans-serif";
  return context;
}

// The least of `steps` times a power of ten that is at least `value`.
export function roundUp(value, steps) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * (steps.find((step) => step * power >= value) ?? 10);
}
