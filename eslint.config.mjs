import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import path from "node:path";
import ts from "typescript-eslint";

const source = ["index.ts", "components/**/*.ts", "provider/**/*.ts"];

const base = ["objects", "relations", "contract"];
const pulumi = ["resources", "stack"];
const stages = ["scan", "select", "plan", "diagnose", "execute"].map((stage) => `teardown/${stage}`);

/** Each folder, and what it may import. Names are under `provider/`, apart from `components` and `index`. */
const imports = {
  components: ["components/sdk", ...pulumi, "profiles/pulumi-types"],
  "components/sdk": ["stack/urn"],
  plugin: ["index", "components", "components/sdk", "host", ...pulumi, "objects"],
  host: [...pulumi, "report", "objects"],
  resources: ["stack", "policy", "teardown/index", "applyset", "cluster", "manifests", "report", "contract", "objects"],
  stack: ["policy", "teardown/index", "applyset", "cluster", "report", "contract", "profiles/pulumi-types", "objects"],
  policy: ["stack", "report", "contract", "objects"],
  cli: [...pulumi, "policy", "teardown/index", "cluster", "manifests", "recording", "report", ...base],
  recording: ["teardown/index", "cluster", "manifests", "relations", "objects"],
  applyset: ["cluster", ...base],
  report: ["contract", "objects"],
  teardown: [...stages, "cluster", ...base],
  "teardown/scan": ["teardown/select/target-exceptions", "cluster", ...base],
  "teardown/select": ["teardown/diagnose", ...base],
  "teardown/order": ["teardown/select", "relations", "objects"],
  "teardown/plan": ["teardown/select", "teardown/order", "teardown/diagnose", ...base],
  "teardown/diagnose": ["cluster", ...base],
  "teardown/execute": ["teardown/scan", "teardown/select", "teardown/plan", "teardown/diagnose", "cluster", ...base],
  contract: ["relations", "objects"],
  relations: ["profiles", "objects"],
  profiles: ["objects"],
  cluster: ["objects"],
  manifests: ["objects"],
  objects: [],
};

/** Modules from outside the project that only some folders may import. */
const outsiders = [
  { pattern: /^@pulumi\//, folders: ["components", "components/sdk", "host", "plugin"] },
  { pattern: /^node:(https?|net|tls)$/, folders: ["cluster"] },
  { pattern: /^@kubernetes\//, folders: ["cluster", "objects"] },
];

/** A file's path as the table spells it, without its extension. */
function tableName(file) {
  const relative = path.relative(import.meta.dirname, file).replaceAll(path.sep, "/");
  return relative.replace(/^provider\//, "").replace(/\.[jt]s$/, "");
}

/** The deepest folder of the table that holds the file. */
function folderOf(file) {
  const holders = Object.keys(imports).filter((folder) => tableName(file).startsWith(`${folder}/`));
  return holders.sort((a, b) => b.length - a.length)[0];
}

function isAllowed(file, specifier) {
  const from = folderOf(file);
  if (from === undefined) return true;
  if (!specifier.startsWith("."))
    return outsiders.every(({ pattern, folders }) => !pattern.test(specifier) || folders.includes(from));
  const target = path.resolve(path.dirname(file), specifier);
  return [from, ...imports[from]].some((allowed) => allowed === folderOf(target) || allowed === tableName(target));
}

/** ESLint's own no-restricted-imports neither resolves a relative path nor sees `await import()`. */
const importTable = {
  create: (context) => ({
    "ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration"({ source: node }) {
      if (typeof node?.value !== "string" || isAllowed(context.filename, node.value)) return;
      context.report({ node, message: `${folderOf(context.filename)} may not import ${node.value}.` });
    },
  }),
};

/** The file that exports each name. One process lints all files, so this sees the whole source. */
const exporters = new Map();

const uniqueExports = {
  create: (context) => ({
    "ExportNamedDeclaration > [id], ExportNamedDeclaration > VariableDeclaration > VariableDeclarator"({ id }) {
      const first = exporters.get(id.name) ?? context.filename;
      exporters.set(id.name, first);
      if (first !== context.filename)
        context.report({ node: id, message: `${tableName(first)} exports ${id.name} too.` });
    },
  }),
};

export default defineConfig(
  { ignores: ["dist", "temp", "**/node_modules"] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: source,
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: source,
    plugins: { project: { rules: { "import-table": importTable, "unique-exports": uniqueExports } } },
    rules: { "project/import-table": "error", "project/unique-exports": "error" },
  },
);
