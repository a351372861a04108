/** The version of what components store. Raise it only if an older release would misread the new state. */
export const STATE_FORMAT = 1;

/**
 * All the code that a stack's state holds. It finds the installed package at each call, so that a destroy runs the
 * current release from wherever the program now lives. Old states keep old copies: what this calls must stay.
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
