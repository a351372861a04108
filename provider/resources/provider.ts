import { randomUUID } from "node:crypto";
import { z } from "zod";
import { distinct } from "../objects/collections";
import type { Inputs, State } from "../objects/stored";
import { messageOf } from "../objects/unknown-values";
import { renderOwnPart } from "../report/stack-plan";
import { connectionArgs, duration } from "../policy/common-args";
import { DestroyPreviews } from "../stack/destroy-preview/destroy-preview";
import type { Host, Log } from "../stack/host";
import type { CallContext, Diff, Lifecycle, PreviewHints } from "./lifecycle";
import { lifecycleOf, planDelete } from "./lifecycles";
import { overrideProblems, overridesFor, PREFIX, receiptPathIn } from "../policy/overrides";
import type { ProgramView } from "../stack/program-view";
import { Receipt } from "./receipt";
import { recordOf } from "../stack/updates/removals";
import { inputsChanged } from "./state";
import { Successors } from "../stack/successors";
import { UpdateReview } from "../stack/updates/update-review";
import { hasUnknown, parseWith, problemsOf } from "../policy/validation";
import { readState } from "../stack/stored-state";

/** A resource's inputs or outputs, as Pulumi sent them. */
export type Properties = Record<string, unknown>;

const resourceOptions = z.object({ "customTimeouts.delete": duration.optional() });

const SECOND_RESOURCE = /(Objects|Backstop)$/;

/** Validates each call from Pulumi and hands it to the lifecycle of the resource's type. One serves a whole operation. */
export class ResourceProvider {
  private readonly successors = new Successors();
  private readonly previews: DestroyPreviews;
  private readonly review: UpdateReview;
  /** By URN, what the program said of itself when it declared each guard. */
  private readonly views = new Map<string, ProgramView>();

  constructor(private readonly host: Host) {
    this.previews = new DestroyPreviews(host, planDelete);
    this.review = new UpdateReview(host);
  }

  /** The program sends the problems that it found itself as an input, which is reported here and never stored. */
  check(
    olds: Properties,
    { problems: found, preview, program, ...news }: Properties,
  ): Promise<{ inputs: Inputs; problems: string[] }> {
    const inputs = unfolded(news) as unknown as Inputs;
    return this.withLog(inputs.logUrn, async (log) => {
      const lifecycle = lifecycleOf(inputs);
      const problems = [
        ...(Array.isArray(found) ? found.filter((problem) => !hasUnknown(problem)).map(String) : []),
        ...problemsOf(lifecycle.args, inputs.args),
        ...problemsOf(connectionArgs, inputs.connection),
        ...problemsOf(resourceOptions, { "customTimeouts.delete": inputs.deleteTimeout }),
        ...((await lifecycle.check?.(inputs, unfolded(olds), log)) ?? []),
        ...overrideProblems(this.host.env),
      ];
      if (preview && lifecycle.preview && problems.length === 0) {
        const hints = preview as PreviewHints;
        problems.push(
          ...(await this.dispatch(inputs, (_, call) => lifecycle.preview!(inputs, unfolded(olds), call, hints))),
        );
      }
      if (typeof program === "string" && !hasUnknown(program) && problems.length === 0) {
        const view = JSON.parse(program) as ProgramView;
        this.views.set(inputs.logUrn, view);
        const record = typeof olds.__declared === "string" ? olds.__declared.split(" ").filter(Boolean) : [];
        problems.push(...(await this.reviewUpdate(inputs, olds, view, record)));
        // A targeted update may not delete what the program has dropped, so keep the old record for the next to check.
        const { kind, isNarrowed, isRefresh } = this.host.operation;
        news.__declared = distinct([...recordOf(view), ...(isNarrowed || isRefresh ? record : [])]).join(" ");
        if (kind !== "destroy" && !isRefresh)
          await this.dispatch(inputs, async (_, call) => lifecycle.afterCheck?.(inputs, call));
      }
      this.successors.noteChecked(inputs.logUrn);
      return { inputs: news as unknown as Inputs, problems };
    });
  }

  private reviewUpdate(inputs: Inputs, olds: Properties, view: ProgramView, record: string[]): Promise<string[]> {
    return this.dispatch(inputs, async (lifecycle, call) => {
      // A guard that is being created has no earlier arguments.
      const { data: args } = lifecycle.args.safeParse(olds.args);
      const target = args && lifecycle.guarded?.(args);
      if (!target) return [];
      const { logUrn: formerUrn, connection: formerConnection } = unfolded(olds) as unknown as Inputs;
      return this.review.problemsOf({ inputs, formerUrn, formerConnection, target, view, record }, call);
    });
  }

  async diff(id: string, stored: Properties, given: Inputs): Promise<Diff> {
    const news = unfolded(given);
    // To learn what a targeted delete takes along, Pulumi makes whole inputs unknown, and asks only about replacement.
    if (news.type === undefined) return { changes: true };
    return this.dispatch(news, async (lifecycle, call) => {
      const olds = readState(stored);
      const diff = (await lifecycle.diff?.(olds, news, call)) ?? { changes: inputsChanged(olds, news) };
      if (!diff.changes) this.successors.noteUnchanged(id, olds);
      return diff;
    });
  }

  create(given: Inputs): Promise<{ id: string; state: State }> {
    const inputs = unfolded(given);
    return this.dispatch(inputs, async (lifecycle, call) => {
      const id = randomUUID();
      const state = await lifecycle.create(validated(lifecycle, inputs), call, id);
      this.successors.noteWritten(id, state);
      return { id, state };
    });
  }

  update(id: string, stored: Properties, given: Inputs): Promise<State> {
    const news = unfolded(given);
    return this.dispatch(news, async (lifecycle, call) => {
      const state = await lifecycle.update(readState(stored), validated(lifecycle, news), call);
      this.successors.noteWritten(id, state);
      return state;
    });
  }

  async read(stored: Properties): Promise<State> {
    const state = readState(stored);
    return this.dispatch(state, async (lifecycle, call) => {
      const fresh = await lifecycle.read?.(state, call).catch((error: Error) => {
        call.log.warn(`Not refreshed: ${error.message}`);
      });
      await this.previewDestroy(state, lifecycle, call);
      return fresh ?? state;
    });
  }

  /** A refresh is the only call that a provider gets in the preview of a destroy. Nothing here may fail it. */
  private async previewDestroy(state: State, lifecycle: Lifecycle, { operation, log }: CallContext): Promise<void> {
    const isPreviewed = operation.kind === "destroy" && !operation.replay?.includes("--skip-preview");
    if (!lifecycle.planDelete || !isPreviewed) return;
    if (!operation.whole) return log.info("This is a partial destroy, which is not previewed.");
    try {
      const { text, isTrouble } = renderOwnPart(await this.previews.beforeDestroy(state), state.logUrn);
      log[isTrouble ? "warn" : "info"](text);
    } catch (error) {
      log.warn(`No preview of the destroy: ${messageOf(error)}`);
    }
  }

  delete(id: string, stored: Properties): Promise<void> {
    this.successors.noteDeleting(id);
    // Skipping needs nothing from the state, so it is a way out even when the state cannot be read.
    const subject = { name: String(stored.name), type: String(stored.type), logUrn: String(stored.logUrn) };
    return this.withLog(subject.logUrn, (log) => {
      const receipt = this.receiptOf(subject, log);
      return receipt.around(async () => {
        // A component's second resource usually has nothing to do.
        if (!SECOND_RESOURCE.test(subject.type)) receipt.start();
        if (!overridesFor(subject.name, this.host.env).skip) return this.deleteRecorded(id, readState(stored), receipt);
        receipt.forget();
        log.warn(`Forgotten without touching the cluster, as ${PREFIX}SKIP asks.`);
      });
    });
  }

  private async deleteRecorded(id: string, state: State, receipt: Receipt): Promise<void> {
    for (const other of (await this.host.servedElsewhere?.(id, state)) ?? []) {
      this.successors.noteWritten(other.id, readState(other.outputs));
    }
    const work = (lifecycle: Lifecycle, call: CallContext): Promise<void> => {
      const successors = call.inPlaceBeside(state).filter(({ type }) => type === state.type);
      return lifecycle.delete(validated(lifecycle, state), call, successors);
    };
    await this.dispatch(state, work, receipt);
    this.successors.noteDeleted(state);
  }

  /** Without a receipt from the caller, the call has its own, which gets an entry only if a set prunes. */
  private dispatch<T>(
    inputs: Inputs,
    work: (lifecycle: Lifecycle, call: CallContext) => Promise<T>,
    given?: Receipt,
  ): Promise<T> {
    return this.withLog(inputs.logUrn, (log) => {
      const { name } = inputs;
      const { operation, signal, mayWrite, exportStack, env } = this.host;
      const overrides = overridesFor(name, env);
      const wholeDestroy = overrides.destroy || (operation.kind === "destroy" && operation.whole);
      const view = this.views.get(inputs.logUrn);
      const receipt = given ?? this.receiptOf(inputs, log);
      const call: CallContext = {
        ...{ operation, signal, mayWrite, exportStack, env, name, log, overrides, wholeDestroy, view, receipt },
        inPlaceBeside: (state) => this.successors.beside(state, operation),
        hasDeletedGuardOf: (backstop) => this.successors.hasDeletedGuardOf(backstop),
        previewRest: (state) => this.previews.fromNowOn(state),
        wiringCheck: () => this.review.wiringCheck(inputs.logUrn, view),
      };
      const run = (): Promise<T> => work(lifecycleOf(inputs), call);
      return given ? run() : receipt.around(run);
    });
  }

  private receiptOf({ name, type, logUrn }: Pick<Inputs, "name" | "type" | "logUrn">, log: Log): Receipt {
    const file = { path: receiptPathIn(this.host.env), run: this.host.runId };
    return new Receipt(file, { name, type: type.replace(SECOND_RESOURCE, ""), urn: logUrn }, (message) =>
      log.warn(message),
    );
  }

  private async withLog<T>(urn: string, work: (log: Log) => Promise<T>): Promise<T> {
    const log = this.host.logFor(urn);
    try {
      return await work(log);
    } finally {
      await log.flush();
    }
  }
}

/**
 * A component may put inputs under `__internal`, because Pulumi's diffs leave out keys with that prefix.
 * `__declared` is stored only among the inputs, where a change to it is no change of the resource.
 */
function unfolded<T extends object>(inputs: T): T {
  const { __internal, ...shown } = inputs as T & { __internal?: object; __declared?: string };
  delete shown.__declared;
  return { ...shown, ...__internal } as T;
}

/** The arguments are left as they came, so that secrets keep their paths and the next diff finds them equal. */
function validated<T extends Inputs>(lifecycle: Lifecycle, inputs: T): T {
  parseWith(lifecycle.args, inputs.args);
  return inputs;
}
