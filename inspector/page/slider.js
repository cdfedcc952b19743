// Moving through a replay.

import { byId, dim, fixed, show } from "./dom.js";
import { choose, chosen, onChange } from "./state.js";

export function startSlider({ replay: { first_tick: first, last_tick: last }, ticks_per_second: rate, tick: opensAt }) {
  const [slider, play] = [byId("time"), byId("play")];
  // In ticks, with the part of one that has been played.
  let position = first;
  let playedAt = null;
  let frame = null;

  const clock = (tick) => {
    const seconds = Math.floor((tick - first) / rate);
    return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  };
  const goTo = (tick) => {
    position = Math.min(Math.max(tick, first), last);
    slider.value = Math.floor(position);
    const resting = Math.floor(position) === chosen.restingTick ? chosen.restingTick : null;
    choose({ tick: Math.floor(position), restingTick: resting });
    show(byId("clock"), dim(`tick ${fixed(chosen.tick)} `), ` ${clock(chosen.tick)} / ${clock(last)}`);
  };
  const setPlaying = (isPlaying) => {
    cancelAnimationFrame(frame);
    [playedAt, frame] = [null, isPlaying ? requestAnimationFrame(advance) : null];
    choose({ isPlaying });
    show(play, isPlaying ? "Pause" : "Play");
  };
  const advance = (now) => {
    // A page that was hidden goes on from where it was.
    const seconds = Math.min((now - (playedAt ?? now)) / 1e3, 0.5);
    goTo(position + seconds * rate * byId("speed").value);
    [playedAt, frame] = [now, requestAnimationFrame(advance)];
    if (position === last) setPlaying(false);
  };
  const step = (ticks) => {
    setPlaying(false);
    goTo(chosen.tick + ticks);
  };

  Object.assign(slider, { min: first, max: last, oninput: () => goTo(slider.valueAsNumber) });
  play.onclick = () => {
    if (position === last) goTo(first);
    setPlaying(frame === null);
  };
  byId("back").onclick = () => step(-1);
  byId("forward").onclick = () => step(1);
  document.addEventListener("keydown", (event) => {
    const button = { " ": "play", ",": "back", ".": "forward" }[event.key];
    if (!button || event.target.matches("[type=search]") || (event.key === " " && event.target.matches("button, select"))) return;
    event.preventDefault();
    byId(button).click();
  });
  // Back and Forward change the tick too.
  onChange(["tick"], () => chosen.tick !== Math.floor(position) && goTo(chosen.tick ?? opensAt));
  goTo(chosen.tick ?? opensAt);
}
