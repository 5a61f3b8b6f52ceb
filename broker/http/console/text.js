// Numbers, times and sizes in words. The node sends 64-bit numbers as strings.

export const count = (number) => (number === undefined ? "–" : Number(number).toLocaleString("en-US"));
export const counted = (number, noun) => `${count(number)} ${noun}${Number(number) === 1 ? "" : "s"}`;
export const clock = (ms) => new Date(Number(ms)).toLocaleTimeString("en-GB");
export const dateAndTime = (ms) => new Date(Number(ms)).toLocaleString("sv-SE");

export function duration(milliseconds) {
  const ms = Number(milliseconds);
  if (ms < 1000) return `${ms} ms`;
  if (ms < 100_000) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 7_200_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : `${Math.round(ms / 86_400_000)} days`;
}

// "GROUP_STATE_PREPARING_REBALANCE" becomes "preparing rebalance".
export const enumWords = (value) =>
  value
    .replace(/^.*?(STATE|TYPE|SOURCE)_/, "")
    .replaceAll("_", " ")
    .toLowerCase();

export function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(Number(bytes), 1)) / 3), units.length - 1);
  const scaled = Number(bytes) / 1000 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${units[power]}`;
}

// The size for each second.
export const rate = (bytes) => `${size(bytes)}/s`;

export const place = ({ topic, partition }) => `${topic}/${partition}`;
