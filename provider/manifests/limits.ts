import { InputError } from "../objects/input-error";

const MAX_MEBIBYTES = 32;
export const MAX_BYTES: number = MAX_MEBIBYTES * 1024 * 1024;
export const MAX_OBJECTS = 50_000;
export const MAX_DEPTH = 100;
export const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep, or contains itself.`;

export function tooManyObjects(place: string): InputError {
  return new InputError([`${place}: the manifests pass the limit of ${MAX_OBJECTS} objects.`]);
}

/** The limits that all text of one read shares. Passing one ends the read at once, before memory runs out. */
export class SizeBudget {
  remainingBytes: number = MAX_BYTES;
  private objects = 0;

  spend(bytes: number, place: string): void {
    this.remainingBytes -= bytes;
    if (this.remainingBytes >= 0) return;
    throw new InputError([
      `${place}: the manifests pass the limit of ${MAX_MEBIBYTES} MiB in all, counting aliases as expanded.`,
    ]);
  }

  countObject(place: string): void {
    if (++this.objects > MAX_OBJECTS) throw tooManyObjects(place);
  }
}
