import { InputError } from "../objects/input-error";

const MEBIBYTE = 1024 * 1024;
export const MAX_BYTES: number = 32 * MEBIBYTE;
export const MAX_DEPTH = 100;
export const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep, or contains itself.`;

/** A byte of dense text can take a hundred in memory, so the parts that the parser builds are limited too. */
const MAX_PARTS = {
  objects: 50_000,
  "keys and values": 2_500_000,
  "mappings and lists": 600_000,
  "line breaks and escapes": 3_000_000,
};

/** The limits that all text of one read shares. Passing one ends the read at once, before memory runs out. */
export class SizeBudget {
  remainingBytes: number;
  private readonly counts = new Map<string, number>();

  /** `scale` multiplies every limit. */
  constructor(
    private readonly subject = "the manifests",
    private readonly scale = 1,
  ) {
    this.remainingBytes = MAX_BYTES * scale;
  }

  spend(bytes: number, place: string): void {
    this.remainingBytes -= bytes;
    if (this.remainingBytes >= 0) return;
    throw this.exceeded(place, `${(MAX_BYTES * this.scale) / MEBIBYTE} MiB in all, counting aliases as expanded`);
  }

  count(part: keyof typeof MAX_PARTS, place: () => string): void {
    const [count, limit] = [(this.counts.get(part) ?? 0) + 1, MAX_PARTS[part] * this.scale];
    this.counts.set(part, count);
    if (count > limit) throw this.exceeded(place(), `${limit} ${part}`);
  }

  private exceeded(place: string, limit: string): InputError {
    return new InputError([`${place}: ${this.subject} pass the limit of ${limit}.`]);
  }
}
