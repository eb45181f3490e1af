// What a camera's figures mean: its state in one word, and what is wrong with it in sentences.

import { fleet } from "./fleet.js";
import { count, number, sentence, span } from "./format.js";

const SKEW_SECONDS = 2; // Well over a message's delay.
const SILENT_SECONDS = 100; // A camera sends its status every 30 s.
const HOT_CELSIUS = 80; // A Pi throttles from here.
const GAPS_NAMED = 3;

/** `online`: it is heard from. `running`: it handles frames, so its rates and its method mean something. */
export function stateOf(camera) {
  if (fleet.stale) return { word: "Unknown", tone: "" };
  if (camera.availability === "offline") return { word: "Offline", tone: "bad" };
  if (camera.silence > SILENT_SECONDS) return { word: "Silent", tone: "bad" };
  if (camera.availability !== "online") return { word: "Unknown", tone: "" };
  const health = camera.health ?? "ok";
  if (health === "ok") return { word: "Online", tone: "ok", online: true, running: true };
  const tone = ["stalled", "stopped"].includes(health) ? "bad" : "warn";
  return { word: sentence(health), tone, online: true, running: tone === "warn" && health !== "paused" };
}

export const inMotion = (camera) => Boolean(camera.motion && stateOf(camera).running);

export const skewInWords = (skew) => `${span(Math.abs(skew))} ${skew > 0 ? "ahead" : "behind"}`;

export const gapsInWords = (gaps) =>
  gaps.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");

/** Each is `{text}`, and has `dismiss()` if it is about something that cannot be mended. */
export function concernsOf(camera) {
  const texts = camera.problems.map(sentence);
  if (Math.abs(camera.clock_skew) > SKEW_SECONDS) {
    texts.push(`Its clock is ${skewInWords(camera.clock_skew)}`);
  }
  if (camera.temperature >= HOT_CELSIUS) texts.push(`Running hot: ${number(camera.temperature)} °C`);
  return [...texts.map((text) => ({ text })), ...missingEventsOf(camera)];
}

/** This browser remembers the gaps that were dismissed. A new one is warned of. */
function missingEventsOf({ camera, event_holes: all }) {
  if (!all.length) return [];
  const key = `dismissed gaps of ${camera}`;
  const dismissed = JSON.parse(localStorage.getItem(key)) ?? [];
  const gaps = all.filter(([first, last]) => !dismissed.some(([from, to]) => from <= first && last <= to));
  if (!gaps.length) return [];
  const missing = gaps.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  const named = `${gaps.length > GAPS_NAMED ? "… " : ""}${gapsInWords(gaps.slice(-GAPS_NAMED))}`;
  const dismiss = () => localStorage.setItem(key, JSON.stringify(all));
  return [{ text: `${count(missing, "event")} missing: seq ${named}`, dismiss }];
}

export const needsAttention = (camera) => stateOf(camera).tone !== "ok" || concernsOf(camera).length > 0;
