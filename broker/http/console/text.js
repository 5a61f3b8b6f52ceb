// Numbers, times and bytes in words. The node sends 64-bit numbers as strings.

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

const SHOWN_BYTES = 2048;

// UTF-8 without control characters is shown as it is, and anything else in hexadecimal.
export function bytesText(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const isCut = bytes.length > SHOWN_BYTES;
  const shown = bytes.subarray(0, SHOWN_BYTES);
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(shown, { stream: isCut });
  const isText = !/[^\P{Cc}\t\n\r]|\uFFFD/u.test(text);
  const hex = () => `0x${Array.from(shown, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
  return (isText ? text : hex()) + (isCut ? "…" : "");
}
