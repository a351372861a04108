// Stands in for pulumi-language-nodejs, which only Pulumi's own installer provides. It runs programs and no more.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import path from "node:path";
import process from "node:process";

const fromSdk = createRequire(createRequire(import.meta.url).resolve("@pulumi/pulumi/package.json"));
const grpc = fromSdk("@grpc/grpc-js");
const { LanguageRuntimeService } = fromSdk("./proto/language_grpc_pb");
const { GetRequiredPluginsResponse, RunResponse } = fromSdk("./proto/language_pb");
const { PluginInfo } = fromSdk("./proto/plugin_pb");

const ALREADY_REPORTED = 32;
const engine = process.argv.at(-1);

function run({ request }, respond) {
  const info = request.getInfo();
  const options = info.getOptions()?.toJavaScript() ?? {};
  const folder = info.getProgramDirectory();
  const flags = {
    monitor: request.getMonitorAddress(),
    engine,
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": info.getRootDirectory(),
    stack: request.getStack(),
    pwd: request.getPwd(),
    parallel: request.getParallel(),
    "dry-run": request.getDryrun(),
  };
  const args = [
    ...(options.nodeargs?.split(" ") ?? []),
    createRequire(path.join(folder, "index.js")).resolve("@pulumi/pulumi/cmd/run"),
    ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
    info.getEntryPoint(),
    ...request.getArgsList(),
  ];
  const env = {
    ...process.env,
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
    PULUMI_NODEJS_TYPESCRIPT: String(options.typescript ?? true),
    PULUMI_NODEJS_TSCONFIG_PATH: options.tsconfig,
  };
  spawn(process.execPath, args, { cwd: folder, env, stdio: "inherit" }).on("close", (code, signal) => {
    const response = new RunResponse();
    if (code === ALREADY_REPORTED) response.setBail(true);
    else if (code !== 0) response.setError(`Program exited with non-zero exit code: ${code ?? signal}`);
    respond(null, response);
  });
}

const server = new grpc.Server();
server.addService(LanguageRuntimeService, {
  run,
  getPluginInfo: (_, respond) => respond(null, new PluginInfo()),
  getRequiredPlugins: (_, respond) => respond(null, new GetRequiredPluginsResponse()),
});
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  process.stdout.write(`${port}\n`);
});
