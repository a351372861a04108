import * as pulumi from "@pulumi/pulumi";
import { isOutput, peek } from "./internals";

/** The paths to the secret outputs within a value. `pulumi.output()` tells only whether it holds one somewhere. */
export async function secretPathsIn(value: unknown): Promise<string[][]> {
  if (value instanceof Promise) return secretPathsIn(await value);
  if (isOutput(value)) return (await pulumi.isSecret(value)) ? [[]] : secretPathsIn(await peek(value).promise());
  if (typeof value !== "object" || value === null || pulumi.Resource.isInstance(value)) return [];
  const paths: string[][] = [];
  for (const [key, inner] of Object.entries(value)) {
    if (typeof inner !== "object" && !isOutput(inner)) continue;
    for (const path of await secretPathsIn(inner)) paths.push([key, ...path]);
  }
  return paths;
}
