import { spawnSync } from "node:child_process";
import { test } from "node:test";

const INSIDE = "RIG_NETWORK_NAMESPACE";

/**
 * Runs this test file again in a network namespace that has only loopback, and declares the tests there. No flag keeps
 * the AWS controllers' listeners on loopback, and nothing in the namespace can reach a cloud or its metadata service.
 */
export function inNetworkNamespace(declareTests: () => void): void {
  if (process.env[INSIDE]) return declareTests();
  const asRoot = process.getuid?.() === 0 ? [] : ["--map-root-user"];
  const unshare = [...asRoot, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  const probe = spawnSync("unshare", [...unshare, "true"], { encoding: "utf8" });
  if (probe.status !== 0) {
    const reason = `No network namespace can be made with unshare and ip: ${probe.error?.message ?? probe.stderr}`;
    if (process.env.CI) throw new Error(reason);
    return void test("the real AWS controllers", { skip: reason });
  }
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [INSIDE]: "true" };
  process.exitCode = spawnSync("unshare", [...unshare, ...again], { stdio: "inherit", env }).status ?? 1;
}
