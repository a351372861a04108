#!/usr/bin/env node
import { createRequire } from "node:module";

/** Older releases of the SDK lack parts of the protocol that the plugin speaks. */
const OLDEST_SDK_MINOR = 248;

/** The SDK is an optional peer, because the command does not need it. */
function sdkProblem(): string | undefined {
  const needs = `The plugin needs @pulumi/pulumi 3.${OLDEST_SDK_MINOR} or later beside pulumi-kubernetes-teardown`;
  const fix = `Run: npm install @pulumi/pulumi@3.${OLDEST_SDK_MINOR}`;
  try {
    const { version } = createRequire(__filename)("@pulumi/pulumi/package.json") as { version: string };
    return Number(version.split(".")[1]) < OLDEST_SDK_MINOR ? `${needs}, and found ${version}. ${fix}` : undefined;
  } catch {
    return `${needs}. ${fix}`;
  }
}

async function main(): Promise<void> {
  const problem = sdkProblem();
  if (problem !== undefined) throw new Error(problem);
  const { serve } = await import("./server.js");
  // Pulumi reads the port from the first line of the output.
  process.stdout.write(`${await serve()}\n`);
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
