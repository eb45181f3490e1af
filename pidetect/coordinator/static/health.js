// What a camera's figures mean: its state in one word, and what is wrong with it in sentences.

import { count, number, sentence, span } from "./format.js";

const SKEW_SECONDS = 2;
const SILENT_SECONDS = 100; // A camera sends its status every 30 s.
const HOT_CELSIUS = 80; // A Pi throttles from here.
const HOLES_NAMED = 3;

export function stateOf(camera) {
  if (camera.availability === "offline") return { word: "Offline", tone: "bad" };
  if (camera.silence > SILENT_SECONDS) return { word: "Silent", tone: "bad" };
  if (camera.health === "stalled" || camera.health === "stopped")
    return { word: sentence(camera.health), tone: "bad" };
  if (camera.health && camera.health !== "ok") return { word: sentence(camera.health), tone: "warn" };
  return camera.availability === "online" ? { word: "Online", tone: "ok" } : { word: "Unknown", tone: "" };
}

export const skewInWords = (skew) => `${span(Math.abs(skew))} ${skew > 0 ? "ahead" : "behind"}`;

export const holesInWords = (holes) =>
  holes.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");

export function concernsOf(camera) {
  const concerns = camera.problems.map(sentence);
  if (camera.missing_events) {
    const earlier = camera.event_holes.length > HOLES_NAMED ? "… " : "";
    const holes = holesInWords(camera.event_holes.slice(-HOLES_NAMED));
    concerns.push(`${count(camera.missing_events, "event")} missing: seq ${earlier}${holes}`);
  }
  if (Math.abs(camera.clock_skew) > SKEW_SECONDS)
    concerns.push(`Its clock is ${skewInWords(camera.clock_skew)}`);
  if (camera.temperature >= HOT_CELSIUS) concerns.push(`Running hot: ${number(camera.temperature)} °C`);
  return concerns;
}

export const needsAttention = (camera) => stateOf(camera).tone !== "ok" || concernsOf(camera).length > 0;
