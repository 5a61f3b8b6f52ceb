// Shows keys, values and headers. The API gives each as null, as a string, or as {base64} if it is not UTF-8.
import { faint, html } from "./dom.js";

// Characters that would show as nothing, or turn the text around them about.
const UNSEEN = /[^\P{Cc}\t\n]|[\u061C\u200B\u200E\u200F\u202A-\u202E\u2066-\u2069\uFEFF]/u;
const MOST_MARKS = 5000;

const hexOf = (byte) => byte.toString(16).padStart(2, "0");

export const bytesOf = (field) =>
  typeof field === "string"
    ? new TextEncoder().encode(field)
    : Uint8Array.from(atob(field.base64), (character) => character.charCodeAt(0));

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

// One well-formed character of two to four bytes, or any other byte above ASCII.
const HIGH_BYTES = new RegExp(
  [
    /[\xC2-\xDF][\x80-\xBF]/,
    /(?:\xE0[\xA0-\xBF]|[\xE1-\xEC\xEE\xEF][\x80-\xBF]|\xED[\x80-\x9F])[\x80-\xBF]/,
    /(?:\xF0[\x90-\xBF]|[\xF1-\xF3][\x80-\xBF]|\xF4[\x80-\x8F])[\x80-\xBF]{2}/,
    /[\x80-\xFF]/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

// A byte that is not UTF-8 becomes a lone surrogate, which no record's text can hold.
const STRAY_BASE = 0xdc00;
const STRAY = /[\uDC80-\uDCFF]/u;
const ODD = new RegExp(`(${UNSEEN.source}|${STRAY.source})`, "u");

export function textOf(field) {
  if (typeof field === "string") return field;
  return atob(field.base64).replace(HIGH_BYTES, (bytes) =>
    bytes.length === 1
      ? String.fromCharCode(STRAY_BASE + bytes.charCodeAt(0))
      : decoder.decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))),
  );
}

function escaped(character) {
  const point = character.codePointAt(0);
  if (STRAY.test(character)) return `\\x${hexOf(point - STRAY_BASE)}`;
  return point < 0x80 ? `\\x${hexOf(point)}` : `\\u${point.toString(16).padStart(4, "0")}`;
}

// The text, in which only the odd characters are escaped. They are marked too, unless there are very many.
export function marked(text) {
  const parts = text.split(ODD).map((part, index) => (index % 2 === 1 ? escaped(part) : part));
  if (parts.length > 2 * MOST_MARKS) return parts.join("");
  return parts.map((part, index) => (index % 2 === 1 ? html("mark", {}, part) : part));
}

// For a cell: at most `most` characters.
export function excerpt(field, most = Number.POSITIVE_INFINITY) {
  if (field === null) return faint("null");
  if (field === "") return faint("empty");
  const characters = [...textOf(field)];
  return html(
    "span",
    { class: "bytes" },
    marked(characters.slice(0, most).join("")),
    characters.length > most && "…",
  );
}

export function hexDump(field) {
  const bytes = bytesOf(field);
  const lines = [];
  for (let start = 0; start < bytes.length; start += 16) {
    const row = [...bytes.subarray(start, start + 16)];
    const text = row.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : ".")).join("");
    lines.push(`${start.toString(16).padStart(8, "0")}  ${row.map(hexOf).join(" ").padEnd(47)}  ${text}`);
  }
  return lines.join("\n");
}

const JSON_TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|\[\s*\]|\{\s*\}|[[\]{},:]|[^\s[\]{},:"]+/g;
const MOST_INDENTS = 40;

// Undefined unless the field is a JSON object or array. Only white space changes: parsing and printing it would
// round long numbers, and drop repeated names.
export function formattedJson(field) {
  if (typeof field !== "string" || !/^\s*[[{]/.test(field)) return undefined;
  try {
    JSON.parse(field);
  } catch {
    return undefined;
  }
  let depth = 0;
  const newLine = (step) => {
    depth += step;
    return `\n${"  ".repeat(Math.min(depth, MOST_INDENTS))}`;
  };
  const spaced = (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token === ":" ? ": " : token;
  };
  return field.match(JSON_TOKENS).map(spaced).join("");
}
