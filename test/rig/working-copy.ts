import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { checkout } from "./tools";

/** Copies what a clone would hold if everything were committed now: no dependencies, and no build. */
export function copyCheckout(destination: string): void {
  const list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  for (const file of execFileSync("git", list, { cwd: checkout, encoding: "utf8" }).split("\0")) {
    const source = path.join(checkout, file);
    if (file && fs.existsSync(source)) fs.cpSync(source, path.join(destination, file));
  }
}
