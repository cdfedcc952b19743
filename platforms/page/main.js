import load, { play } from "./game.js";

const settings = new URLSearchParams(location.search);
const page = {
  visibility: () => document.visibilityState,
  end: (reason) => fetch(`end?${encodeURIComponent(reason)}`),
  obey(order, secret) {
    if (order === "reload") {
      sessionStorage.setItem("secret", secret);
      location.reload();
    } else {
      open("about:blank", "_blank", "noopener");
    }
  },
};
addEventListener("error", (event) => page.end(event.message));
addEventListener("unhandledrejection", (event) => page.end(`unhandled: ${event.reason}`));

if (settings.has("lacks")) {
  delete globalThis.WebTransport;
} else if (settings.has("silent-port")) {
  // As where a firewall drops UDP.
  globalThis.WebTransport = class extends WebTransport {
    constructor(url, options) {
      super(Object.assign(new URL(url), { port: settings.get("silent-port") }), options);
    }
  };
}

await load();
await fetch("loaded");
const [url, key, carrier] = ["url", "key", "carrier"].map((name) => settings.get(name) ?? "");
play(page, url, key, carrier, sessionStorage.getItem("secret"));
