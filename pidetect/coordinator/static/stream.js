// The live connection. It carries frames only for the cameras in sight, and rests while the tab is hidden.

import { address } from "./api.js";

const MAX_WATCHED = 64; // The server's limit.
const SETTLE_MS = 150; // Scrolling changes the cameras in sight many times a second.
const RETRY_MS = 2000;
const SILENCE_MS = 4000; // The server sends `health` every second.
const GIVE_UP_MS = 20_000; // A connection that is silent for so long is made anew.

/** `handlers` has a function for each event's name, and `lost`. Returns a function that sets the cameras. */
export function openStream({ lost, ...handlers }) {
  let watched = "";
  let source;
  let nextAttempt;
  let watchdog;

  function connect() {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(address(`stream?${watched}`));
    connectIn(GIVE_UP_MS);
    for (const [name, handle] of Object.entries(handlers)) {
      source.addEventListener(name, (event) => handle(JSON.parse(event.data)));
    }
    const { url } = source;
    source.addEventListener("health", () => {
      expectWord();
      if (url === address(`stream?${watched}`).href) connectIn(GIVE_UP_MS);
    });
    // A browser retries by itself only after some kinds of failure.
    source.onerror = () => {
      source.close();
      lost();
      connectIn(RETRY_MS);
    };
  }

  function connectIn(delay) {
    clearTimeout(nextAttempt);
    nextAttempt = setTimeout(connect, delay);
  }

  function expectWord() {
    clearTimeout(watchdog);
    if (!document.hidden) watchdog = setTimeout(lost, SILENCE_MS);
  }

  function begin() {
    expectWord();
    connect();
  }

  document.addEventListener("visibilitychange", begin);
  begin();
  return (names) => {
    const wanted = String(new URLSearchParams(names.slice(0, MAX_WATCHED).map((name) => ["camera", name])));
    if (wanted !== watched) connectIn(SETTLE_MS);
    watched = wanted;
  };
}
