import { InputError } from "../objects/input-error";

const MAX_MEBIBYTES = 32;
export const MAX_OBJECTS = 50_000;
export const MAX_DEPTH = 100;
export const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep, or contains itself.`;

/** The size that all text of one read shares. Passing it ends the read at once. */
export class SizeBudget {
  remainingBytes: number = MAX_MEBIBYTES * 1024 * 1024;

  spend(bytes: number, place: string): void {
    this.remainingBytes -= bytes;
    if (this.remainingBytes >= 0) return;
    throw new InputError([
      `${place}: the manifests pass the limit of ${MAX_MEBIBYTES} MiB in all, counting aliases as expanded.`,
    ]);
  }
}
