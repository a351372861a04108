import type { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { createRequire } from "node:module";

/** The part of `@grpc/grpc-js` that the providers use. */
interface Grpc {
  credentials: { createInsecure(): ConstructorParameters<typeof EngineClient>[1] };
  ServerCredentials: { createInsecure(): object };
  Server: new (options: object) => {
    addService(service: object, handlers: object): void;
    bindAsync(address: string, credentials: object, done: (error: Error | null, port: number) => void): void;
  };
}

/** Loads one of the Pulumi SDK's own dependencies. Its generated classes work only with the copy that it uses. */
export function requireFromSdk(name: string): unknown {
  return createRequire(require.resolve("@pulumi/pulumi"))(name);
}

export function grpc(): Grpc {
  return requireFromSdk("@grpc/grpc-js") as Grpc;
}
