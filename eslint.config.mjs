import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const source = ["index.ts", "components/**/*.ts", "provider/**/*.ts"];

/** Each layer, and the layers that it may import. */
const layers = {
  components: ["resources"],
  resources: ["teardown", "manifests", "report", "objects"],
  cli: ["teardown", "manifests", "report", "objects"],
  report: ["teardown", "objects"],
  teardown: ["relations", "cluster", "objects"],
  relations: ["objects"],
  cluster: ["objects"],
  manifests: ["objects"],
  objects: [],
};

function importRule(layer, allowed) {
  const forbidden = Object.keys(layers).filter((other) => other !== layer && !allowed.includes(other));
  const patterns = [{ regex: `^\\.\\./(.*/)?(${forbidden.join("|")})/`, message: "Imports run one way." }];
  if (layer !== "components" && layer !== "resources") {
    patterns.push({ regex: "^@pulumi/", message: "Only components and resources know Pulumi." });
  }
  if (layer !== "cluster") {
    patterns.push({ regex: "^(@kubernetes/|node:(https?|net|tls)$)", message: "Only cluster/ calls Kubernetes." });
  }
  // no-restricted-imports does not see `await import()`.
  const lazy = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll("/", "\\x2F")}/]`,
    message,
  }));
  return {
    files: [layer === "components" ? "components/**/*.ts" : `provider/${layer}/**/*.ts`],
    rules: { "no-restricted-imports": ["error", { patterns }], "no-restricted-syntax": ["error", ...lazy] },
  };
}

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
  Object.entries(layers).map(([layer, allowed]) => importRule(layer, allowed)),
);
