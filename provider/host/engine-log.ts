import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { fitted } from "../report/layout";
import { plain, plainLines } from "../report/plain-text";
import type { Log } from "../stack/host";
import { grpc } from "./grpc";

const FLUSH_MS = 2000;
const REPEAT_MS = 10_000;

let client: EngineClient | undefined;

/** A provider's process is given the engine's address as its last argument. */
function engine(): EngineClient | undefined {
  const address = process.argv.at(-1) ?? "";
  if (!client && /^\S+:\d+$/.test(address)) client = new EngineClient(address, grpc().credentials.createInsecure());
  return client;
}

/** Text that Pulumi shows as it is. Pulumi breaks no lines. */
export function displayable(text: string): string {
  return fitted(plainLines(text));
}

/** Logs through the gRPC service of the Pulumi engine. */
export class EngineLog implements Log {
  private sent: Promise<void> = Promise.resolve();
  private lastStatus = { gist: "", at: 0 };

  constructor(private readonly urn: string) {}

  /**
   * Replaces the row's status line, and stays out of the final diagnostics. Without a terminal Pulumi prints every one,
   * so a line with the same `gist` as the last is shown only now and then.
   */
  status(text: string, gist = text): void {
    const at = performance.now();
    if (gist === this.lastStatus.gist && at - this.lastStatus.at < REPEAT_MS) return;
    this.lastStatus = { gist, at };
    this.send(LogSeverity.INFO, text, true);
  }

  info(text: string): void {
    this.send(LogSeverity.INFO, text, false);
  }

  warn(text: string): void {
    this.send(LogSeverity.WARNING, text, false);
  }

  async flush(): Promise<void> {
    await Promise.race([this.sent, new Promise((resolve) => setTimeout(resolve, FLUSH_MS).unref())]);
  }

  private send(severity: LogSeverity, text: string, ephemeral: boolean): void {
    const message = ephemeral ? plain(text) : displayable(text);
    const request = new LogRequest().setSeverity(severity).setMessage(message).setUrn(this.urn).setEphemeral(ephemeral);
    const deliver = (done: () => void): void => {
      const connected = engine();
      if (connected) return void connected.log(request, done);
      if (!ephemeral) console.log(message);
      done();
    };
    this.sent = this.sent.then(() => new Promise<void>((resolve) => deliver(() => resolve()))).catch(() => undefined);
  }
}
