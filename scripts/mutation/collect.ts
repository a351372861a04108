// Stands in for node:test in the mutated copy. It keeps each test, so that the test can be run once for each mutant.
export const tests: { name: string; run: () => unknown }[] = [];

export function test(name: string, ...optionsAndBody: unknown[]): void {
  tests.push({ name, run: optionsAndBody.at(-1) as () => unknown });
}

export function describe(_name: string, ...optionsAndBody: unknown[]): void {
  (optionsAndBody.at(-1) as () => void)();
}
