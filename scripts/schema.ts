// Derives the plugin's schema from the components' TypeScript types and their doc comments.
import path from "node:path";
import ts from "typescript";

const PACKAGE = "kubernetes-teardown";
const ANY = { $ref: "pulumi.json#/Any" };
const SECRET_ARGUMENTS = ["kubeconfig"];
const PRIMITIVES = new Map([
  [ts.SyntaxKind.StringKeyword, "string"],
  [ts.SyntaxKind.NumberKeyword, "number"],
  [ts.SyntaxKind.BooleanKeyword, "boolean"],
]);

type Spec = Record<string, unknown>;

export const schemaFile = path.resolve(__dirname, "../provider/plugin/schema.json");

export function deriveSchema(): object {
  const entry = path.resolve(__dirname, "../index.ts");
  const program = ts.createProgram([entry], { strict: true, module: ts.ModuleKind.Node20, types: [] });
  const deriver = new Deriver(program.getTypeChecker());
  const resources = deriver.components(program.getSourceFile(entry)!);
  return {
    name: PACKAGE,
    displayName: "Kubernetes Teardown",
    description: "Tears Kubernetes down in order, so that controllers outlive what they must clean up.",
    license: "Apache-2.0",
    language: Object.fromEntries(["csharp", "go", "python"].map((name) => [name, { respectSchemaVersion: true }])),
    resources,
    types: Object.fromEntries([...deriver.types].sort(([a], [b]) => (a < b ? -1 : 1))),
  };
}

class Deriver {
  readonly types = new Map<string, Spec>();

  constructor(private readonly checker: ts.TypeChecker) {}

  components(entry: ts.SourceFile): Spec {
    const exported = this.checker.getExportsOfModule(this.checker.getSymbolAtLocation(entry)!);
    const classes = exported.map((each) => this.resolve(each)).filter(({ flags }) => flags & ts.SymbolFlags.Class);
    classes.sort((a, b) => (a.name < b.name ? -1 : 1));
    return Object.fromEntries(classes.map((each) => [`${PACKAGE}:index:${each.name}`, this.component(each)]));
  }

  private component(symbol: ts.Symbol): Spec {
    const constructor = (symbol.valueDeclaration as ts.ClassDeclaration).members.find(ts.isConstructorDeclaration)!;
    const inputs = this.fields(this.checker.getTypeFromTypeNode(constructor.parameters[1]!.type!), symbol.name);
    return {
      description: this.comment(symbol),
      isComponent: true,
      inputProperties: inputs.properties,
      requiredInputs: inputs.required,
      ...this.fields(this.checker.getDeclaredTypeOfSymbol(symbol), symbol.name),
    };
  }

  /** The public fields that this package declares. */
  private fields(type: ts.Type, owner: string): { properties: Spec; required: string[] } {
    const fields = type.getProperties().filter(({ declarations: [node] = [] }) => {
      if (!node || node.getSourceFile().isDeclarationFile) return false;
      const isPublic = !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier);
      return isPublic && (ts.isPropertySignature(node) || ts.isPropertyDeclaration(node));
    });
    return {
      properties: Object.fromEntries(fields.map((field) => [field.name, this.field(field, owner)])),
      required: fields.filter(({ flags }) => !(flags & ts.SymbolFlags.Optional)).map(({ name }) => name),
    };
  }

  /** Only a default that is one plain value becomes the schema's, which an SDK then sends. Others are described. */
  private field(symbol: ts.Symbol, owner: string): Spec {
    const tag = symbol.getJsDocTags(this.checker).find(({ name }) => name === "default");
    const stated = oneLine(ts.displayPartsToString(tag?.text));
    const isValue = /^("[^"]*"|true|false|\d+)$/.test(stated);
    const description = [this.comment(symbol), stated && !isValue ? `Default: ${stated}.` : ""].join(" ").trim();
    return {
      ...this.typeOf((symbol.declarations![0] as ts.PropertySignature).type!, capitalized(symbol.name), owner),
      ...(description ? { description } : {}),
      ...(isValue ? { default: JSON.parse(stated) } : {}),
      ...(SECRET_ARGUMENTS.includes(symbol.name) ? { secret: true } : {}),
    };
  }

  /** A type that has no name of its own is named after its field. */
  private typeOf(node: ts.TypeNode, field: string, owner: string): Spec {
    const inner = (child: ts.TypeNode): Spec => this.typeOf(child, field, owner);
    if (PRIMITIVES.has(node.kind)) return { type: PRIMITIVES.get(node.kind) };
    if ([ts.SyntaxKind.ObjectKeyword, ts.SyntaxKind.UnknownKeyword].includes(node.kind)) return ANY;
    if (ts.isArrayTypeNode(node)) return { type: "array", items: inner(node.elementType) };
    if (ts.isParenthesizedTypeNode(node)) return inner(node.type);
    if (ts.isTypeLiteralNode(node)) return this.object(owner + field, this.checker.getTypeFromTypeNode(node));
    if (ts.isUnionTypeNode(node)) {
      if (node.types.every(ts.isLiteralTypeNode)) {
        const values = node.types.map((literal) => ({ value: JSON.parse(literal.getText()) }));
        return this.named(field, { type: "string", enum: values });
      }
      // A schema cannot say "any resource", so a choice that includes one takes any value.
      return node.getText().includes("Resource") ? ANY : { oneOf: node.types.map(inner) };
    }
    if (!ts.isTypeReferenceNode(node)) throw new Error(`${owner}: the schema has no type for ${node.getText()}.`);

    const symbol = this.resolve(this.checker.getSymbolAtLocation(node.typeName)!);
    const declaration = symbol.declarations![0]!;
    if (["Input", "Output"].includes(symbol.name)) return inner(node.typeArguments![0]!);
    if (symbol.name === "Record") return { type: "object", additionalProperties: inner(node.typeArguments![1]!) };
    if (symbol.name === "Resource") return ANY;
    if (ts.isTypeAliasDeclaration(declaration)) return inner(declaration.type);
    const type = this.checker.getDeclaredTypeOfSymbol(symbol);
    if (type.getStringIndexType()) return { type: "object", additionalProperties: ANY };
    return this.object(this.nameOf(symbol), type, this.comment(symbol));
  }

  /** SDKs add "Args" to an input's type themselves. An output of the same name keeps the plain one. */
  private nameOf(symbol: ts.Symbol): string {
    const plain = symbol.name.replace(/Args$/, "");
    const file = this.checker.getSymbolAtLocation(symbol.declarations![0]!.getSourceFile())!;
    const isTaken = plain !== symbol.name && this.checker.tryGetMemberInModuleExports(plain, file);
    return isTaken ? `${plain}Spec` : plain;
  }

  private object(name: string, type: ts.Type, description?: string): Spec {
    return this.named(name, { type: "object", ...(description ? { description } : {}), ...this.fields(type, name) });
  }

  private named(name: string, spec: Spec): Spec {
    const token = `${PACKAGE}:index:${name}`;
    if (JSON.stringify(this.types.get(token) ?? spec) !== JSON.stringify(spec)) {
      throw new Error(`Two different types would be named ${name} in the schema. Rename one of their fields.`);
    }
    this.types.set(token, spec);
    return { $ref: `#/types/${token}` };
  }

  private resolve(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  private comment(symbol: ts.Symbol): string {
    return oneLine(ts.displayPartsToString(symbol.getDocumentationComment(this.checker)));
  }
}

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();
const capitalized = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);
