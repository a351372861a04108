import ts from "typescript";

/** One small break of the source. */
export interface Mutant {
  file: string;
  line: number;
  change: string;
}

const { SyntaxKind, factory } = ts;
const TAKES_PREDICATE = new Set(["filter", "some", "every", "find"]);

/**
 * Compiles every mutant of a file into one copy of it, and appends them to `mutants`. A mutant takes effect when the
 * global function `isMutant` returns true for its index, so one process can try them all. The global function
 * `differs` is told of each mutant that would have made a difference where the code has just run.
 */
export function instrument(file: string, text: string, mutants: Mutant[]): string {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);

  function add(node: ts.Node, change: string): ts.Expression {
    const line = source.getLineAndCharacterOfPosition(node.getStart()).line + 1;
    const code = node.getText().replace(/\s+/g, " ").slice(0, 100);
    return factory.createNumericLiteral(mutants.push({ file, line, change: `${change}: ${code}` }) - 1);
  }

  function mutate(node: ts.Node, visited: ts.Node): ts.Node {
    // Code outside a function runs once, when its module loads, so a mutant there could not be switched on.
    if (!ts.findAncestor(node.parent, ts.isFunctionLike)) return visited;
    if (isRemovable(node)) {
      const index = add(node, "removed");
      const kept = [factory.createExpressionStatement(call("differs", index)), visited as ts.Statement];
      const isKept = factory.createLogicalNot(call("isMutant", index));
      return factory.createBlock([factory.createIfStatement(isKept, factory.createBlock(kept))]);
    }
    return forcedValues(node).reduce((otherwise, value) => {
      const index = add(node, `always ${value}`);
      const forced = literal(value);
      const watched = call("differs", index, otherwise, forced, literal(isOnlyTested(node)));
      return factory.createConditionalExpression(call("isMutant", index), undefined, forced, undefined, watched);
    }, visited as ts.Expression);
  }

  const { transformed } = ts.transform(source, [
    (context) => (root) => {
      const visit = (node: ts.Node): ts.Node =>
        ts.isTypeNode(node) ? node : mutate(node, ts.visitEachChild(node, visit, context));
      return ts.visitEachChild(root, visit, context);
    },
  ]);
  return ts.createPrinter().printFile(transformed[0]!);
}

function call(name: string, ...values: ts.Expression[]): ts.Expression {
  return factory.createCallExpression(factory.createIdentifier(name), [], values);
}

function literal(value: boolean): ts.Expression {
  return value ? factory.createTrue() : factory.createFalse();
}

/** Whether all that matters of this condition is its truth. The right side of `&&` or `||` may be used as a value. */
function isOnlyTested(node: ts.Node): boolean {
  return !ts.isBinaryExpression(node.parent) || node.parent.left === node;
}

/** A statement that is there for its effect, such as a call that records a refusal. */
function isRemovable(node: ts.Node): boolean {
  return ts.isExpressionStatement(node) && !node.getText().startsWith("super(");
}

/** The constants that stand in for this node, if it is a condition or one part of a condition. */
function forcedValues(node: ts.Node): boolean[] {
  const { parent } = node;
  if (!ts.isExpression(node)) return [];
  if (node.kind === SyntaxKind.TrueKeyword) return [false];
  if (node.kind === SyntaxKind.FalseKeyword) return [true];
  if (ts.isBinaryExpression(parent) && parent.operatorToken.kind === SyntaxKind.AmpersandAmpersandToken) return [true];
  if (ts.isBinaryExpression(parent) && parent.operatorToken.kind === SyntaxKind.BarBarToken) return [false];
  const isCondition =
    (ts.isIfStatement(parent) && parent.expression === node) ||
    (ts.isConditionalExpression(parent) && parent.condition === node) ||
    (ts.isArrowFunction(parent) && parent.body === node && isPredicate(parent)) ||
    (ts.isReturnStatement(parent) && ts.findAncestor(parent, ts.isFunctionLike)?.type?.getText() === "boolean");
  return isCondition ? [true, false] : [];
}

function isPredicate({ parent }: ts.ArrowFunction): boolean {
  if (!ts.isCallExpression(parent) || !ts.isPropertyAccessExpression(parent.expression)) return false;
  return TAKES_PREDICATE.has(parent.expression.name.text);
}
