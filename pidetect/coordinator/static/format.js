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
  const text = DAY.format(time * 1000);
  const today = new Date();
  if (text === DAY.format(today)) return "Today";
  return text === DAY.format(today.setDate(today.getDate() - 1)) ? "Yesterday" : text;
}

export const moment = (time) => `${day(time)} ${clock(time)}`;

export const shortClock = (time, withSeconds) =>
  new Date(time * 1000).toLocaleTimeString(undefined, { timeStyle: withSeconds ? "medium" : "short" });

export function date(time, withYear) {
  const year = withYear ? "numeric" : undefined;
  return new Date(time * 1000).toLocaleDateString(undefined, { day: "numeric", month: "short", year });
}

export function span(seconds) {
  const [size, unit] = DURATIONS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${number(seconds / size)} ${unit}`;
}

export const number = (value) =>
  value.toLocaleString(undefined, { maximumFractionDigits: value < 10 ? 1 : 0 });

export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const traffic = (bytes) => bytes < 1e6 ? `${number(bytes / 1e3)} kB/s` : `${number(bytes / 1e6)} MB/s`;

export const sentence = (word) => word.charAt(0).toUpperCase() + word.slice(1);

export const inNaturalOrder = new Intl.Collator(undefined, { numeric: true }).compare;
