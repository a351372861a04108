import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import ts from "typescript";
import { checkout } from "../../rig/tools";
import { blocks, examples, read } from "./markdown";

const inCheckout = (file) => path.join(checkout, file);

// Each block is a module in a test folder, from where "../rig" resolves too.
const snippets = new Map(
  blocks
    .filter(({ language }) => language === "ts")
    .map((block, index) => [inCheckout(`test/unit/snippet-${index}.ts`), block]),
);

// `npm run check:package` checks the EKS example, whose SDK is not installed here.
const exampleFiles = examples
  .filter((folder) => !["examples/eks", "examples/python", "examples/yaml"].includes(folder))
  .flatMap((folder) =>
    JSON.parse(read(`${folder}/tsconfig.json`)).files.map((file) => inCheckout(`${folder}/${file}`)),
  );

const options: ts.CompilerOptions = {
  strict: true,
  skipLibCheck: true,
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.Node20,
  moduleDetection: ts.ModuleDetectionKind.Force,
  types: ["node"],
  paths: { "pulumi-kubernetes-teardown": [inCheckout("index.ts")] },
};
const host = ts.createCompilerHost(options);
/** What a snippet may take for granted, because every program that creates a cluster has them. */
const GIVEN = `
declare const cluster: import("@pulumi/pulumi").Resource;
declare const provider: import("@pulumi/kubernetes").Provider;`;
host.readFile = (file) => (snippets.has(file) ? snippets.get(file).code + GIVEN : ts.sys.readFile(file));
const program = ts.createProgram([inCheckout("index.ts"), ...snippets.keys(), ...exampleFiles], options, host);

function errorsIn(file: string): string[] {
  const source = program.getSourceFile(file)!;
  const { page = path.relative(checkout, file), line = 0 } = snippets.get(file) ?? {};
  return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map((error) => {
    const at = line + source.getLineAndCharacterOfPosition(error.start ?? 0).line + 1;
    return `${page}:${at}: ${ts.flattenDiagnosticMessageText(error.messageText, " ")}`;
  });
}

test("the TypeScript in the docs compiles", () => {
  assert.ok(snippets.size > 0);
  assert.deepEqual([...snippets.keys()].flatMap(errorsIn), []);
});

test("the examples compile", () => {
  assert.ok(exampleFiles.length > 0);
  assert.deepEqual(exampleFiles.flatMap(errorsIn), []);
});

test("every exported name and member has a doc comment, and every option states its default", () => {
  const checker = program.getTypeChecker();
  const entry = checker.getSymbolAtLocation(program.getSourceFile(inCheckout("index.ts"))!)!;
  const isDocumented = (symbol: ts.Symbol) => symbol.getDocumentationComment(checker).length > 0;
  const hasTag = (symbol: ts.Symbol, tag) => symbol.getJsDocTags().some(({ name }) => name === tag);
  const isOurs = ({ valueDeclaration }: ts.Symbol) => !valueDeclaration?.getSourceFile().isDeclarationFile;

  const listFailures = [];
  let options = 0;
  for (const exported of checker.getExportsOfModule(entry).map((alias) => checker.getAliasedSymbol(alias))) {
    if (!isDocumented(exported)) listFailures.push(`${exported.name} has no comment`);
    for (const member of checker.getDeclaredTypeOfSymbol(exported).getProperties().filter(isOurs)) {
      if (hasTag(member, "internal")) continue;
      const name = `${exported.name}.${member.name}`;
      if (!isDocumented(member)) listFailures.push(`${name} has no comment`);
      if (!exported.name.endsWith("Args") || !(member.flags & ts.SymbolFlags.Optional)) continue;
      options++;
      if (!hasTag(member, "default")) listFailures.push(`${name} has no @default`);
    }
  }
  assert.ok(options > 0);
  assert.deepEqual(listFailures, []);
});
