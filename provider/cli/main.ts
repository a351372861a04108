#!/usr/bin/env node
import { basename } from "node:path";
import { parseArguments, wantsJson } from "./arguments";
import { reportError } from "./errors";
import { EXIT, type ExitCode } from "./exit-codes";

async function main(argv: readonly string[]): Promise<ExitCode> {
  const isPlugin = basename(process.argv[1] ?? "").startsWith("kubectl-");
  try {
    const invocation = parseArguments(argv, isPlugin ? ["kubectl", "teardown"] : ["k8s-teardown"]);
    if (!invocation) return EXIT.done;
    // Help and usage errors need none of the engine.
    const { run } = await import("./run.js");
    return await run(invocation);
  } catch (error) {
    return reportError(error, wantsJson(argv));
  }
}

// A reader that has left, such as `head`, must not end a teardown half way.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", ({ code }: NodeJS.ErrnoException) => {
    if (code !== "EPIPE") process.exitCode ||= EXIT.unfinished;
  });
}

void main(process.argv.slice(2)).then((code) => {
  process.exitCode ||= code;
});
