import assert from "node:assert/strict";
import { test } from "node:test";
import { chooseAmong } from "../../../provider/stack/cluster-candidates";
import type { Route } from "../../../provider/stack/routes";
import { resource, stackOf } from "../../support/stacks";

const NOW = Date.parse("2026-05-01T12:00:00Z");
const cluster = resource("example:index:Cluster", "main", { created: new Date(NOW).toISOString() });
const providerOf = (name, more = {}) => resource("pulumi:providers:kubernetes", name, more);
const stack = stackOf(cluster, providerOf("own", { dependencies: [cluster.urn] }), providerOf("shared"));
const [named, own, shared] = stack.resources;
const routeOf = (provider, connection: Route["connection"] = { context: "ci" }): Route => ({
  label: "",
  resource: provider,
  connection,
});

/** Whether `--cluster main` would drain a server that is as old as that resource, and that these routes lead to. */
function isDrained(routes: Route[], used = routes, given?) {
  const server = { url: "https://a.example.com", authorities: [], createdAt: NOW };
  return chooseAmong(stack, { candidates: [named], named, used, given }, { server, routes }).isProved;
}

test("a server's age ties it to a resource only if it is the one server that the stack or the user names", () => {
  const [ownRoute, sharedRoute] = [routeOf(own), routeOf(shared)];
  assert.equal(isDrained([sharedRoute]), true);
  assert.equal(isDrained([ownRoute], [ownRoute, sharedRoute]), true);
  assert.equal(isDrained([sharedRoute], [ownRoute, sharedRoute]), false);

  const users = { label: "your kubeconfig", connection: {}, isSubstitute: true };
  assert.equal(isDrained([users], []), false);
  assert.equal(isDrained([routeOf(shared, {})]), false);
  assert.equal(isDrained([users], [], { context: "ci" }), true);
});
