// Node.js takes longer to find and open hundreds of small modules than to run them, so the package ships a few large
// ones. They are split where the source imports on demand, and are not minified, so that a stack trace stays readable.
import fs from "node:fs";
import { build } from "rolldown";

const ENTRIES = ["index", "provider/index", "provider/cli/main", "provider/plugin/main"];

await build({
  input: Object.fromEntries(ENTRIES.map((entry) => [entry, `./${entry}.ts`])),
  platform: "node",
  // Dependencies stay packages of their own, which users can audit and update.
  external: /^[@a-z]/,
  output: { dir: "dist", cleanDir: true, format: "cjs", strict: true, chunkFileNames: "chunks/[hash].js" },
});

// The code that reads the catalogue looks for it in its own folder.
fs.cpSync("provider/profiles/catalogue", "dist/chunks/catalogue", { recursive: true });
