/** Input that the user must correct. It is raised before any write, and lists every problem at once. */
export class InputError extends Error {
  override readonly name = "InputError";

  constructor(
    readonly problems: readonly string[],
    options?: ErrorOptions,
  ) {
    super(problems.join("\n"), options);
  }
}
