// The live connection. It carries frames only for the cameras in sight, and rests while the tab is hidden.

import { address } from "./api.js";

const MAX_WATCHED = 64;
const SETTLE_MS = 150;
const RETRY_MS = 2000;

/** Returns a function that sets the cameras to watch. */
export function openStream({ onFleet, onFrame, onLost }) {
  let watched = [];
  let source;
  let timer;

  function connect() {
    source?.close();
    if (document.hidden) return;
    const query = new URLSearchParams(watched.map((name) => ["camera", name]));
    source = new EventSource(address(`api/stream?${query}`));
    source.addEventListener("fleet", (event) => onFleet(JSON.parse(event.data)));
    source.addEventListener("foreground", (event) => onFrame(JSON.parse(event.data)));
    // A browser retries by itself only after some kinds of failure.
    source.onerror = () => {
      source.close();
      onLost();
      connectIn(RETRY_MS);
    };
  }

  function connectIn(delay) {
    clearTimeout(timer);
    timer = setTimeout(connect, delay);
  }

  document.addEventListener("visibilitychange", connect);
  connect();
  return (names) => {
    watched = names.slice(0, MAX_WATCHED);
    connectIn(SETTLE_MS);
  };
}
