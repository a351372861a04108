/** The version of what components store. Raise it only if an older release would misread the new state. */
export const STATE_FORMAT = 1;

/** How the type of a component's resource starts, by the provider that serves it. A lifecycle's key completes it. */
export const TYPE_PREFIXES = {
  dynamic: "pulumi-nodejs:dynamic/kubernetes-teardown:",
  plugin: "kubernetes-teardown:resource:",
} as const;

/** The lifecycle of a `ClusterGuard`'s second resource, which exists as soon as the cluster does. */
export const BACKSTOP = "ClusterGuardBackstop";

/** Whether a resource of this type does the work of one of the package's components, in a program of any language. */
export function isTeardownResource(type: string): boolean {
  return Object.values(TYPE_PREFIXES).some((prefix) => type.startsWith(prefix));
}

/**
 * All the code that a stack's state holds. It finds the installed package at each call, so that a destroy runs the
 * current release from wherever the program now lives. Old states keep their own copies of it, so the entry point and the
 * methods that it calls must never be renamed.
 */
export const STUB = `const { createRequire } = require("module");
const entry = "pulumi-kubernetes-teardown/provider";
function load() {
  for (const from of [require("path").resolve("index.js"), require.main.filename]) {
    const req = createRequire(from);
    try { req.resolve(entry); } catch { continue; }
    return req(entry).provider;
  }
  throw Object.assign(new Error("This resource needs the package pulumi-kubernetes-teardown, which is not installed in " +
    process.cwd() + ". Reinstall it, run the command again, and remove the package only after that."), { stack: "" });
}
exports.handler = () => Object.fromEntries(["check", "diff", "create", "read", "update", "delete"].map(
  (call) => [call, async (...args) => load()[call](...args)]));
`;
