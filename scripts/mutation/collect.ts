// Stands in for node:test in the mutated copy. It keeps each test, so that the test can be run once for each mutant.
import { mock } from "node:test";

export const tests: { name: string; run: () => unknown }[] = [];

export function test(name: string, ...optionsAndBody: unknown[]): void {
  const body = optionsAndBody.at(-1) as (context: object) => unknown;
  const run = async (): Promise<void> => {
    const cleanUps = [() => mock.reset()];
    try {
      await body({ mock, after: (cleanUp: () => void) => cleanUps.push(cleanUp) });
    } finally {
      for (const cleanUp of cleanUps) cleanUp();
    }
  };
  tests.push({ name, run });
}

export function describe(_name: string, ...optionsAndBody: unknown[]): void {
  (optionsAndBody.at(-1) as () => void)();
}
