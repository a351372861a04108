import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { ClusterError } from "../errors/cluster-error";
import type { Account, Endpoint } from "./kubeconfig";
import { isTrue } from "./kubeconfig-files";
import { codeOf, isRecord, parseJson } from "../../objects/unknown-values";

interface ExecPlugin {
  apiVersion?: string;
  command?: string;
  args?: unknown;
  env?: unknown;
  installHint?: string;
  interactiveMode?: string;
  provideClusterInfo?: unknown;
}

export interface PluginCredential {
  token?: string;
  cert?: string;
  key?: string;
  /** Milliseconds since the epoch. */
  expiresAt?: number;
}

export interface PluginLimits {
  signal: AbortSignal;
  timeoutMs: number;
}

const MAX_OUTPUT_CHARACTERS = 1_000_000;

/**
 * Runs a kubeconfig's `exec` plugin. The library's runner has no deadline, sets no KUBERNETES_EXEC_INFO, and quotes
 * the plugin's output in its errors. Here its standard output and its arguments, which hold secrets, are never shown.
 */
export async function runPlugin(account: Account, endpoint: Endpoint, limits: PluginLimits): Promise<PluginCredential> {
  const plugin = account.exec as ExecPlugin;
  const output = parseJson(await stdoutOf(plugin, account.folder, endpoint, limits));
  const status = isRecord(output) && isRecord(output.status) ? output.status : {};
  const [token, cert, key, expiry] = ["token", "clientCertificateData", "clientKeyData", "expirationTimestamp"].map(
    (field) => (typeof status[field] === "string" && status[field]) || undefined,
  );
  if (!token && !(cert && key)) throw failure(plugin, "did not print an ExecCredential with a token or a certificate");
  return { token, cert, key, expiresAt: Date.parse(expiry ?? "") || undefined };
}

function stdoutOf(plugin: ExecPlugin, folder: string, endpoint: Endpoint, limits: PluginLimits): Promise<string> {
  const { command } = plugin;
  if (typeof command !== "string" || command === "") throw failure(plugin, "has no command");
  const interactive = plugin.interactiveMode !== "Never" && process.stdin.isTTY === true;
  if (plugin.interactiveMode === "Always" && !interactive) throw failure(plugin, "needs a terminal, and there is none");
  const { timeoutMs } = limits;
  const args = Array.isArray(plugin.args) ? plugin.args.map(String) : [];

  return new Promise((done, fail) => {
    const child = spawn(/[/\\]/.test(command) ? resolve(folder, command) : command, args, {
      env: environment(plugin, endpoint, interactive),
      // As in kubectl, standard error reaches the user, who may have to read a device code there.
      stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
      signal: limits.signal,
      killSignal: "SIGKILL",
      windowsHide: true,
    });
    const stop = (problem: string): void => {
      clearTimeout(timer);
      child.kill("SIGKILL");
      child.stdout.destroy();
      fail(failure(plugin, problem));
    };
    const timer = setTimeout(() => stop(`gave no answer within ${Math.round(timeoutMs / 1000)}s`), timeoutMs);
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      output += chunk;
      if (output.length > MAX_OUTPUT_CHARACTERS) stop("printed more than 1 MB");
    });
    child.on("error", (error) => {
      const hint = typeof plugin.installHint === "string" ? `. ${plugin.installHint.trim().replace(/\s+/g, " ")}` : "";
      stop(codeOf(error) === "ENOENT" ? `is not installed, or not on PATH${hint}` : `cannot be run (${codeOf(error)})`);
    });
    child.on("close", (code, signal) => {
      clearTimeout(timer);
      if (code === 0) done(output);
      else stop(`failed (${signal ?? `exit code ${code}`}); the login may have expired`);
    });
  });
}

function environment(plugin: ExecPlugin, endpoint: Endpoint, interactive: boolean): NodeJS.ProcessEnv {
  const env = { ...process.env };
  for (const { name, value } of Array.isArray(plugin.env) ? plugin.env.filter(isRecord) : []) {
    const text = (value ?? "") as string | number | boolean;
    env[String(name)] = String(text);
  }
  const cluster = {
    server: endpoint.server,
    "tls-server-name": endpoint.serverName,
    "insecure-skip-tls-verify": endpoint.insecure,
    "certificate-authority-data": endpoint.ca?.toString("base64"),
    "proxy-url": endpoint.proxy?.href,
    "disable-compression": !endpoint.compress || undefined,
    config: endpoint.pluginConfig,
  };
  env.KUBERNETES_EXEC_INFO = JSON.stringify({
    kind: "ExecCredential",
    apiVersion: plugin.apiVersion,
    spec: { interactive, cluster: isTrue(plugin.provideClusterInfo) ? cluster : undefined },
  });
  return env;
}

function failure({ command }: ExecPlugin, problem: string): ClusterError {
  const name = typeof command === "string" && command !== "" ? ` ${command}` : "";
  return new ClusterError("unauthenticated", `the kubeconfig's credential plugin${name} ${problem}`);
}
