// Times and amounts in words. Times are Unix seconds, and are shown in the browser's time zone.

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const DURATIONS = [
  [31557600, "years"],
  [86400, "days"],
  [3600, "h"],
  [60, "min"],
];

export const now = () => Date.now() / 1000;

export const clock = (time) => CLOCK.format(time * 1000);

export function day(time) {
  const date = DAY.format(time * 1000);
  const today = new Date();
  if (date === DAY.format(today)) return "Today";
  return date === DAY.format(today.setDate(today.getDate() - 1)) ? "Yesterday" : date;
}

export function span(seconds) {
  const [size, unit] = DURATIONS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${number(seconds / size)} ${unit}`;
}

export function ago(time) {
  const seconds = Math.round(now() - time);
  return seconds < 2 ? "just now" : `${span(seconds)} ago`;
}

export const number = (value) =>
  value.toLocaleString(undefined, { maximumFractionDigits: value < 10 ? 1 : 0 });

export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const traffic = (bytes) =>
  bytes < 1e6 ? `${number(bytes / 1e3)} kB/s` : `${number(bytes / 1e6)} MB/s`;

export const sentence = (word) => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");

export const inNaturalOrder = new Intl.Collator(undefined, { numeric: true }).compare;
