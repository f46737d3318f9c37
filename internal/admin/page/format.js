// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => whole.format(n);
export const short = (n) => compact.format(n);
export const large = (n) => (n < 1e7 ? count(n) : short(n));
export const rate = (n) => (n >= 100 ? count(n) : precise.format(Math.round(n * 100) / 100));
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");

export function bytes(n) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; n >= 999.5 && unit < units.length - 1; unit++) n /= 1000;
  return `${precise.format(n)} ${units[unit]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${count(ms)} ms`;
  if (ms < 90e3) return `${precise.format(ms / 1000)} s`;
  if (ms < 90 * 60e3) return `${count(ms / 60e3)} min`;
  if (ms < 48 * 3600e3) return `${count(ms / 3600e3)} h`;
  return `${count(ms / 86400e3)} days`;
}

// clock gives the day too, unless it is today.
export function clock(time) {
  const date = new Date(time);
  const hours = date.toLocaleTimeString("en", { hourCycle: "h23" });
  if (date.toDateString() === new Date().toDateString()) return hours;
  return `${date.toLocaleDateString("en", { month: "short", day: "numeric" })}, ${hours}`;
}
