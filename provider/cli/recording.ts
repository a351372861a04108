import { writeFileSync } from "node:fs";
import { ClusterError, openCluster } from "../cluster/index";
import { codeOf } from "../objects/unknown-values";
import { InputError } from "../objects/input-error";
import { resourceName } from "../objects/object";
import { listed } from "../objects/text";
import { openRecording } from "../recording/files";
import { CONTENTS, recordingText } from "../recording/format";
import { record } from "../recording/record";
import { RecordedReader } from "../recording/recorded-reader";
import { renderJson } from "../report/json";
import { plain } from "../report/plain-text";
import { counted } from "../report/words";
import { EXIT, type ExitCode } from "./exit-codes";
import type { Invocation, RecordInvocation } from "./invocation";
import { prepareJob } from "./job";
import { runPlan } from "./plan";
import { print, printExactly, tell, warningLine } from "./terminal";
import { runWhy, withBareName } from "./why";

const PATIENCE_SECONDS = 15;

/** Writes a recording, and says what is in it. */
export async function runRecord({ path, flags }: RecordInvocation, signal: AbortSignal): Promise<ExitCode> {
  const spec = { kubeconfig: flags.kubeconfig, context: flags.context, podFillsIn: true };
  const cluster = await openCluster(spec, { signal, patienceSeconds: PATIENCE_SECONDS });
  const recording = await record(cluster.reader, cluster.context).finally(() => cluster.close());
  const { server, kinds, undiscovered } = recording;
  const objects = kinds.reduce((sum, kind) => sum + kind.objects.length, 0);
  const unread = [...kinds.filter(({ gap }) => gap).map(resourceName), ...undiscovered.map(({ group }) => group)];
  if (objects === 0) throw new ClusterError("forbidden", `Nothing could be listed in ${server}.`);
  try {
    writeFileSync(path, recordingText(recording), { mode: 0o600 });
  } catch (error) {
    throw new InputError([`${path} cannot be written (${codeOf(error)}).`], { cause: error });
  }
  if (flags.output === "json") {
    printExactly(renderJson("Recorded", { file: path, server, objects, unread, contents: CONTENTS }));
  } else {
    if (unread.length > 0)
      tell(warningLine(`These could not be read in full, and will count as unknown: ${listed(unread)}.`));
    print([plain(`Recorded ${counted(objects, "object")} of ${server} in ${path}.`), ...CONTENTS].join("\n"));
  }
  return EXIT.done;
}

/** Runs `plan` or `why` with no cluster. */
export async function runOnRecording(path: string, invocation: Invocation): Promise<ExitCode> {
  // There is nothing to report or undo, so Ctrl-C simply ends the process.
  const { signal } = new AbortController();
  const { recording, isDump } = openRecording(path);
  const reader = new RecordedReader(recording);
  const flags = { ...invocation.flags };
  // A printed `delete --whole-cluster` must name a context, and a dump knows none.
  if (flags.wholeCluster) flags.context ??= recording.context ?? "CONTEXT";
  // A dump does not say when it was made, so the ages in it are only lower bounds.
  if (isDump) flags.olderThan ??= 0;
  const source = isDump ? "a dump" : `a recording of ${recording.server}`;
  tell(plain(`Reading ${source}, as of ${recording.recordedAt}. Printed commands are meant for that cluster.`));
  if (isDump && flags.wholeCluster)
    tell(warningLine("Not checked: whether admission protects a load balancer, which takes a dry run."));
  try {
    if (invocation.verb === "plan")
      return await runPlan(await prepareJob({ ...invocation, flags }, reader, signal), reader);
    return await runWhy(await prepareJob(await withBareName({ ...invocation, flags }, reader), reader, signal), reader);
  } catch (error) {
    if (error instanceof ClusterError)
      throw new InputError([`The target is not in ${path}: ${error.message}.`], { cause: error });
    // Rules rely on the types that the API server enforces, and an edited file can break those.
    if (error instanceof TypeError)
      throw new InputError([`${path} holds an object with a field of the wrong type: ${error.message}`], {
        cause: error,
      });
    throw error;
  }
}
