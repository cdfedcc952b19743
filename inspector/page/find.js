// Finding actors by id, kind or component. With a player chosen, the nearest come first.

import { BadRequest, get, poll, whileSame } from "./api.js";
import { brief, byId, counted, dim, el, fixed, hint, isInUse, show, swatch } from "./dom.js";
import { actorLink, link } from "./links.js";
import { STANDINGS } from "./scene.js";
import { choose, chosen, known, nameOf, onChange } from "./state.js";

const QUESTION = ["find", "only", "skip", "player"];

export function startFind() {
  const [input, only, list] = ["find-text", "find-only", "found-list"].map(byId);
  let isAnswered = false;
  const reset = () => {
    isAnswered = false;
    if (input.value !== (chosen.find ?? "")) input.value = chosen.find ?? "";
    only.value = chosen.only ?? "";
    only.hidden = chosen.player === null || Boolean(known.overview.replay);
    show(byId("found-count"), "Searching…");
    show(list);
  };
  onChange(QUESTION, reset);
  reset();
  input.oninput = () => choose({ find: input.value || null, skip: null });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && list.querySelector("a")?.click());
  only.onchange = () => choose({ only: only.value || null, skip: null });

  poll(1000, [...QUESTION, "tab", "restingTick"], async () => {
    // A list whose order changes would take the link from under the pointer or the focus.
    const isPaused = () => isAnswered && chosen.restingTick === null && isInUse(list);
    if (chosen.tab !== "find") return;
    byId("found-paused").hidden = !isPaused();
    if (isPaused()) return;
    const isCurrent = whileSame(QUESTION);
    try {
      const found = await get("find", { text: chosen.find, only: chosen.only, skip: chosen.skip });
      if (!isCurrent() || isPaused()) return;
      isAnswered = true;
      render(found);
    } catch (error) {
      if (!(error instanceof BadRequest)) throw error;
      if (isCurrent()) show(byId("found-count"), error.message);
    }
  });
}

function render({ count, skipped, page_length: pageLength, first }) {
  const end = skipped + first.length;
  const isMeasured = first[0]?.distance != null;
  show(
    byId("found-count"),
    count > first.length && `${fixed(skipped + 1)} to ${fixed(end)} of `,
    counted(count, "actor"),
    isMeasured && [", nearest to ", el("bdi", {}, nameOf(chosen.player)), " first"],
  );
  // Each link keeps its place on the first and the last page, and with that the focus.
  const turn = (text, skip, isThere) => {
    const anchor = link({ skip: isThere ? skip : skipped }, text);
    anchor.ariaDisabled = !isThere;
    return anchor;
  };
  show(byId("found-pages"), count > first.length && [turn("Previous", skipped - pageLength, skipped > 0), turn("Next", end, end < count)]);
  show(byId("found-list"), first.map(row), count === 0 && hint("Each word must be an id, or part of the name of a kind or a component."));
}

function row({ distance, standing, ...actor }) {
  const { label, colour } = STANDINGS.find(({ key }) => key === standing) ?? {};
  return el("div", {}, actorLink(actor), label && el("span", {}, swatch(colour), " ", dim(label)), distance !== null && el("b", {}, brief(distance)));
}
