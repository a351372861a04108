import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as proto from "@pulumi/pulumi/proto/provider_pb";
import { createRequire } from "node:module";
import { displayable } from "../host/engine-log";
import { grpc, requireFromSdk } from "../host/grpc";
import { pulumiCli } from "../host/pulumi-cli";
import type { Inputs } from "../objects/stored";
import { ResourceProvider, type Properties } from "../resources/provider";
import { pluginHost } from "./host";
import schema from "./schema.json";
import { toStruct, withoutWrappers, withSecretsOf, type Struct } from "./wire";

/** Pulumi's own limit. The default of 4 MB is too small for a set's manifests. */
const MAX_MESSAGE_BYTES = 400 * 1024 * 1024;

type Handler = (request: never) => object | Promise<object>;

/** Serves Pulumi's provider protocol on loopback, and returns the port. */
export function serve(): Promise<number> {
  const { Server, ServerCredentials } = grpc();
  const server = new Server({ "grpc.max_receive_message_length": MAX_MESSAGE_BYTES });
  const methods = Object.entries(handlers()).map(([name, handler]) => [name, asMethod(handler)] as const);
  server.addService(ResourceProviderService, Object.fromEntries(methods));
  return new Promise((resolve, reject) => {
    server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, port) =>
      error ? reject(error) : resolve(port),
    );
  });
}

/**
 * Translates between Pulumi's calls and the `ResourceProvider`. Handshake is left unanswered on purpose: a plugin that
 * answers it is sent Create and Update in previews too.
 */
function handlers(): Record<string, Handler> {
  const { version } = createRequire(__filename)("pulumi-kubernetes-teardown/package.json") as { version: string };
  const { Empty } = requireFromSdk("google-protobuf/google/protobuf/empty_pb") as { Empty: new () => object };
  const cancellation = new AbortController();
  const host = pluginHost(cancellation.signal);
  const resources = new ResourceProvider(host);

  return {
    getPluginInfo: () => new PluginInfo().setVersion(version),
    getSchema: () => new proto.GetSchemaResponse().setSchema(JSON.stringify({ ...schema, version })),

    configure() {
      // Nothing else would end the process if the CLI were killed.
      pulumiCli().signal.addEventListener("abort", () => process.exit(1));
      return new proto.ConfigureResponse().setAcceptsecrets(true).setAcceptresources(true).setAcceptoutputs(true);
    },

    cancel() {
      cancellation.abort();
      return new Empty();
    },

    // A destroy constructs nothing, and so does not load the components or the rest of the SDK.
    construct: async (request: proto.ConstructRequest) => (await import("./construct.js")).construct(request, host),

    async check(request: proto.CheckRequest) {
      const { inputs, problems } = await resources.check(bare(request.getOlds()), bare(request.getNews()));
      // With a property named, Pulumi would print its value.
      const failures = problems.map((reason) => new proto.CheckFailure().setReason(displayable(reason)));
      return new proto.CheckResponse().setInputs(answer(request.getNews(), inputs)).setFailuresList(failures);
    },

    async diff(request: proto.DiffRequest) {
      const diff = await resources.diff(request.getId(), bare(request.getOlds()), bare<Inputs>(request.getNews()));
      const { DIFF_SOME, DIFF_NONE } = proto.DiffResponse.DiffChanges;
      return new proto.DiffResponse()
        .setChanges(diff.changes ? DIFF_SOME : DIFF_NONE)
        .setReplacesList(diff.replaces ?? []);
    },

    async create(request: proto.CreateRequest) {
      const { id, state } = await resources.create(bare<Inputs>(request.getProperties()));
      return new proto.CreateResponse().setId(id).setProperties(answer(request.getProperties(), state));
    },

    async update(request: proto.UpdateRequest) {
      const state = await resources.update(request.getId(), bare(request.getOlds()), bare<Inputs>(request.getNews()));
      return new proto.UpdateResponse().setProperties(answer(request.getNews(), state));
    },

    async read(request: proto.ReadRequest) {
      const state = await resources.read(bare(request.getProperties()));
      return new proto.ReadResponse().setId(request.getId()).setProperties(answer(request.getProperties(), state));
    },

    async delete(request: proto.DeleteRequest) {
      await resources.delete(request.getId(), bare(request.getProperties()));
      return new Empty();
    },
  };
}

function bare<T = Properties>(struct: Struct | undefined): T {
  return withoutWrappers(struct?.toJavaScript() ?? {}) as T;
}

function answer(given: Struct | undefined, properties: object): Struct {
  return toStruct(withSecretsOf(given?.toJavaScript(), properties));
}

function asMethod(handler: Handler): unknown {
  return ({ request }: { request: never }, respond: (error: Error | null, response?: object) => void): void => {
    new Promise<object>((resolve) => resolve(handler(request))).then(
      (response) => respond(null, response),
      (error: unknown) => respond(new Error(displayable(reportOf(error)))),
    );
  };
}

/** A fault of our own keeps its stack, which a bug report needs. */
function reportOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const isFault = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
  return (isFault && error.stack) || error.message;
}
