import { startActor } from "./actor.js";
import { get, poll } from "./api.js";
import { firstWantedSample, showServerCharts } from "./charts.js";
import { byId, el, fixed, show } from "./dom.js";
import { startFind } from "./find.js";
import { startLinks } from "./links.js";
import { startMap } from "./map.js";
import { startPlayers } from "./players.js";
import { startProfile } from "./profile.js";
import { startSlider } from "./slider.js";
import { choose, chosen, known, onChange } from "./state.js";

poll(500, ["restingTick"], async () => {
  const before = known.overview;
  known.overview = await get("overview", { from: firstWantedSample() });
  if (!before) start(known.overview);
  // Something else has taken over the address.
  else if (JSON.stringify(before.replay) !== JSON.stringify(known.overview.replay)) location.reload();
  showSummary(known.overview, known.overview.replay ? NaN : showServerCharts(known.overview));
});

function start(overview) {
  document.body.classList.toggle("replay", Boolean(overview.replay));
  if (overview.replay) startSlider(overview);
  for (const part of [startLinks, startMap, startPlayers, startActor, startFind, showTab]) part();
  if (!overview.replay) startProfile();
  onChange(["tab"], showTab);
}

function showSummary({ title, map, tick, ticks_per_second: rate, actors, players, revision, levels, replay }, actualRate) {
  const item = (before, value, after, title) => el("span", { title }, before, el("b", {}, el("bdi", {}, value)), after);
  const count = (count, noun, title) => item("", fixed(count), ` ${noun}${count === 1 ? "" : "s"}`, title);
  const levelCount = levels.first.length + levels.unlisted;
  show(
    byId("summary"),
    item("", title),
    revision !== null && item("revision ", revision),
    map !== null && item("map ", map),
    levelCount > 0 && count(levelCount, "level", levels.first.join(", ")),
    count(actors, "actor"),
    count(players, "player"),
    item("tick ", fixed(tick), [" at ", actualRate < 0.9 * rate && el("span", { class: "warn" }, `${fixed(actualRate)} of `), `${rate} Hz`]),
    replay?.is_cut_short && el("span", { class: "warn" }, "the file was cut short"),
  );
}

function showTab() {
  const isOffered = chosen.tab !== null && !(chosen.tab === "profile" && known.overview.replay);
  for (const anchor of document.querySelectorAll("nav [data-tab]")) {
    const isChosen = anchor.dataset.tab === (isOffered ? chosen.tab : "actor");
    anchor.setAttribute("aria-current", isChosen);
    byId(anchor.dataset.tab).hidden = !isChosen;
  }
}

document.addEventListener("keydown", ({ key, target }) => {
  // In a search box, Escape first clears the text.
  if (key !== "Escape" || (target.type === "search" && target.value !== "")) return;
  choose(chosen.actor === null ? { player: null } : { actor: null });
});
