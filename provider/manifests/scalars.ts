import { FAILSAFE_SCHEMA, type Schema, Type } from "js-yaml";

const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NULL = /^(?:|~|null|Null|NULL)$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

export const MERGE_TAG = "!merge-key";

/** An integer that a JavaScript number would change comes back as a bigint. */
function readInteger(text: string): number | bigint | undefined {
  if (!/^[-+\d]/.test(text)) return undefined;
  const [, sign, digits] = INTEGER.exec(text.replaceAll("_", "")) ?? [];
  if (digits === undefined || digits.length > 100) return undefined;
  const magnitude = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  const exact = sign === "-" ? -magnitude : magnitude;
  if (BigInt.asIntN(64, exact) === exact) return String(Number(exact)) === String(exact) ? Number(exact) : exact;
  // Past 64 signed bits kubectl rounds too.
  return BigInt.asUintN(64, exact) === exact ? Number(exact) : undefined;
}

function readFloat(text: string): number | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined;
  if (NOT_FINITE.test(text)) return Number(text.replace(/\.inf/i, "Infinity"));
  // After a leading dot, Go allows an underscore only between digits.
  const plain = text.replace(text.startsWith(".") ? /(?<=\d)_(?=\d)/g : /_/g, "");
  return FLOAT.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : undefined;
}

function scalar(tag: string, read: (text: string) => unknown): Type {
  return new Type(tag, {
    kind: "scalar",
    resolve: (text: string | null) => read(text ?? "") !== undefined,
    construct: (text: string | null) => read(text ?? ""),
  });
}

/**
 * Scalars as kubectl reads them, which is neither YAML 1.1 nor 1.2: `yes`, `0644` and `0o644` all have a meaning,
 * while dates and `1:30` stay strings.
 */
export const KUBECTL_SCHEMA: Schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar("tag:yaml.org,2002:null", (text) => (NULL.test(text) ? null : undefined)),
    scalar("tag:yaml.org,2002:bool", (text) => (TRUE.test(text) ? true : FALSE.test(text) ? false : undefined)),
    scalar("tag:yaml.org,2002:int", readInteger),
    scalar("tag:yaml.org,2002:float", readFloat),
    scalar(MERGE_TAG, (text) => (text === "<<" ? text : undefined)),
  ],
  explicit: [
    scalar("tag:yaml.org,2002:binary", (text) => Buffer.from(text, "base64").toString()),
    scalar("tag:yaml.org,2002:timestamp", (text) => text),
    scalar("tag:yaml.org,2002:value", (text) => text),
  ],
});

/** kubectl prints a float that is used as a key with 32-bit precision, in Go's shortest form. */
export function floatKey(value: number): string {
  if (!Number.isFinite(Math.fround(value))) return Number.isNaN(value) ? ".nan" : value > 0 ? ".inf" : "-.inf";
  if (Object.is(value, -0)) return "-0";
  let digits = 1;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== Math.fround(value)) digits++;
  const shortest = Number(value.toPrecision(digits));
  const size = Math.abs(shortest);
  if (size === 0 || (size >= 1e-4 && size < 1e6)) return String(shortest);
  return shortest.toExponential().replace(/e([-+])(\d)$/, "e$10$2");
}
