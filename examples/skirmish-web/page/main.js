import load, { Game } from "./game.js";

const canvas = document.querySelector("canvas");
new ResizeObserver(() => {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
}).observe(canvas);

try {
  const [url] = await Promise.all([fetch("server").then((answer) => answer.text()), load()]);
  const name = new URLSearchParams(location.search).get("name") ?? `Guest${Date.now() % 1000}`;
  const game = new Game(canvas, url, name);
  addEventListener("keydown", (event) => game.press(event.code, !event.ctrlKey && !event.metaKey));
  addEventListener("keyup", (event) => game.press(event.code, false));
  addEventListener("blur", () => game.release_all());
  addEventListener("pointermove", (event) => game.point(event.clientX, event.clientY));
  addEventListener("pointerdown", (event) => game.press("Mouse", event.button === 0));
  addEventListener("pointerup", () => game.press("Mouse", false));
} catch (error) {
  document.querySelector("p").textContent = `The game could not start: ${error.message}`;
}
