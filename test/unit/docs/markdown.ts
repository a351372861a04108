import fs from "node:fs";
import path from "node:path";
import { checkout } from "../../rig/tools";

export const read = (file: string) => fs.readFileSync(path.join(checkout, file), "utf8");
const list = (folder: string) => fs.readdirSync(path.join(checkout, folder)).map((name) => `${folder}/${name}`);

export const examples = list("examples").filter((folder) => fs.existsSync(path.join(checkout, folder, "README.md")));

export const pages = [
  "README.md",
  "CONTRIBUTING.md",
  "SECURITY.md",
  "examples/README.md",
  ...examples.map((folder) => `${folder}/README.md`),
  ...list("docs").filter((file) => file.endsWith(".md") && !file.endsWith(".api.md")),
];

const FENCED = /^( *)```(\w*)\n([^]*?)^ *```$/gm;

/** Every fenced block, with the line of its opening fence. */
export const blocks = pages.flatMap((page) => {
  const text = read(page);
  return Array.from(text.matchAll(FENCED), ({ index, 1: indent, 2: language, 3: code }) => ({
    page,
    line: text.slice(0, index).split("\n").length,
    language,
    code: code.replace(new RegExp(`^${indent}`, "gm"), ""),
  }));
});

export const proseOf = (page: string) => read(page).replace(FENCED, "");
