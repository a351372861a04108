import { InputError } from "../objects/input-error";

const MAX_LISTED = 20;

/** A fault that ends the reading of one source or object. Its message never quotes a value, which may be secret. */
export class Problem extends Error {
  constructor(place: string, reason: string) {
    super(`${place}: ${reason}`);
  }
}

/** Gathers faults, so that the user can correct them in one go. */
export class Problems {
  private readonly messages: string[] = [];

  add(message: string): void {
    if (this.messages.length === MAX_LISTED) {
      throw new InputError([...this.messages, `Stopped after ${MAX_LISTED} problems; there are more.`]);
    }
    this.messages.push(message);
  }

  /** Runs a step, and notes the Problem that it throws. */
  collect(step: () => void): void {
    try {
      step();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.add(error.message);
    }
  }

  throwIfAny(): void {
    if (this.messages.length > 0) throw new InputError(this.messages);
  }
}

export function countLineBreaks(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}
