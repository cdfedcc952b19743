// Sessions that Rust polls, and the loop that does so while the tab is hidden.

const LARGEST_DATAGRAM_BYTES = 2048;
const WEB_SOCKET_DATAGRAM_BYTES = 1200;
/** Beyond these the oldest that have arrived are dropped, and new ones are not sent. */
const MOST_ARRIVED = 1024;
const MOST_UNSENT = 64;
const MOST_UNSENT_BYTES = 16384;
const MOST_UNSENT_MS = 200;
/** Time for the last datagrams to leave. */
const LINGER_MS = 500;
const HIDDEN_FRAME_MS = 100;
const HASH_BYTES = 32;
/** `setTimeout` takes a longer delay for none. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What each running loop wants to have called when a datagram arrives. */
const nudges = new Set();

class Session {
  hasOpened = false;
  failure = undefined;
  #arrived = [];
  #deadline;
  /** Set by the carrier. */
  write = () => {};
  hangUp = () => {};
  size = () => undefined;

  constructor(patienceMs, open) {
    const giveUp = () => this.fail(`no answer within ${patienceMs / 1000} s`);
    this.#deadline = setTimeout(giveUp, Math.min(patienceMs, LONGEST_TIMER_MS));
    open(this).catch((error) => this.fail(error?.message ?? String(error)));
  }

  opened() {
    clearTimeout(this.#deadline);
    this.hasOpened = this.failure === undefined;
  }

  fail(why) {
    clearTimeout(this.#deadline);
    this.failure ??= why;
    nudge();
  }

  deliver(datagram) {
    if (datagram.length > 0 && datagram.length <= LARGEST_DATAGRAM_BYTES) {
      if (this.#arrived.push(datagram) > MOST_ARRIVED) this.#arrived.shift();
      nudge();
    }
  }

  take() {
    return this.#arrived.shift();
  }

  maxDatagramBytes() {
    return this.#isOpen() ? this.size() : undefined;
  }

  send(datagram) {
    // It is a view of the module's memory, which will have changed by the time that it leaves.
    if (this.#isOpen()) this.write(datagram.slice());
  }

  close() {
    clearTimeout(this.#deadline);
    setTimeout(() => this.hangUp(), this.#isOpen() ? LINGER_MS : 0);
  }

  #isOpen() {
    return this.hasOpened && this.failure === undefined;
  }
}

export function openWebTransport(url, hashBytes, patienceMs) {
  const options = { congestionControl: "low-latency", requireUnreliable: true };
  for (let at = 0; at < hashBytes.length; at += HASH_BYTES) {
    const value = hashBytes.slice(at, at + HASH_BYTES);
    (options.serverCertificateHashes ??= []).push({ algorithm: "sha-256", value });
  }
  return new Session(patienceMs, async (session) => {
    if (!globalThis.WebTransport) {
      const isInsecure = globalThis.isSecureContext === false;
      throw new Error(isInsecure ? "it needs a page from https or localhost" : "this browser lacks it");
    }
    const transport = new WebTransport(url, options);
    session.hangUp = () => transport.close();
    transport.closed.then(
      ({ reason }) => session.fail(reason ? `the server says: ${reason}` : "the server has closed it"),
      (error) => session.fail(error.message),
    );
    await transport.ready;

    const { datagrams } = transport;
    const isNewer = "incomingMaxBufferedDatagrams" in datagrams;
    datagrams[isNewer ? "incomingMaxBufferedDatagrams" : "incomingHighWaterMark"] = MOST_ARRIVED;
    datagrams[isNewer ? "outgoingMaxBufferedDatagrams" : "outgoingHighWaterMark"] = MOST_UNSENT;
    datagrams.outgoingMaxAge = MOST_UNSENT_MS;
    const writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    session.write = (datagram) => {
      if (writer.desiredSize > -MOST_UNSENT) writer.write(datagram).catch(() => {});
    };
    session.size = () => datagrams.maxDatagramSize;
    session.opened();

    const reader = datagrams.readable.getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      session.deliver(next.value);
    }
  });
}

export function openWebSocket(url, patienceMs) {
  return new Session(patienceMs, async (session) => {
    const socket = new WebSocket(url);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      // The server's first message is empty, and says that it has not refused the session.
      if (session.hasOpened) session.deliver(new Uint8Array(data instanceof ArrayBuffer ? data : 0));
      else session.opened();
    };
    socket.onclose = ({ reason }) => {
      const unknown = session.hasOpened ? "it was cut" : "the browser could not open it";
      session.fail(reason ? `the server says: ${reason}` : unknown);
    };
    session.hangUp = () => socket.close();
    session.size = () => WEB_SOCKET_DATAGRAM_BYTES;
    session.write = (datagram) => {
      if (socket.bufferedAmount < MOST_UNSENT_BYTES) socket.send(datagram);
    };
  });
}

function nudge() {
  // Never from within a frame, which may be what has caused this.
  if (nudges.size > 0) queueMicrotask(() => nudges.forEach((each) => each()));
}

export function eachFrame(frame) {
  let lastMs = -Infinity;
  const runIfOverdue = () => performance.now() - lastMs >= HIDDEN_FRAME_MS && run();
  const timer = setInterval(runIfOverdue, HIDDEN_FRAME_MS);
  const run = () => {
    // A frame that throws is the last too.
    if (!nudges.delete(runIfOverdue)) return clearInterval(timer);
    lastMs = performance.now();
    if (frame(lastMs)) nudges.add(runIfOverdue);
  };
  const draw = () => {
    run();
    if (nudges.has(runIfOverdue)) requestAnimationFrame(draw);
  };
  nudges.add(runIfOverdue);
  globalThis.requestAnimationFrame?.(draw);
}
