import type { Leftover, Remedy } from "../contract/events";
import { merged, policyFlags } from "../contract/policy-table";
import { kindKey, qualifiedName, type ObjectRef } from "../objects/object";
import type { Commands } from "../report/advice";
import { shellCommand } from "../report/shell";
import { guardWords } from "./guard-target";
import type { Flags, Invocation, TargetForm } from "./invocation";

/** Commands that repeat the user's own target, cluster and flags. They name the `leftovers` that a rerun would miss. */
export function commandsFor(invocation: Invocation, leftovers?: readonly Leftover[]): Commands {
  const isListed = invocation.selection.type === "listed";
  const leftover = leftovers?.filter(({ isFoundByName }) => isListed || !isFoundByName) ?? invocation.flags.leftover;
  return {
    rerun: (remedy) => deleteCommand({ ...invocation, flags: { ...invocation.flags, leftover } }, remedy),
    kubectlFlags: invocation.kubectlFlags ?? connectionWords(invocation.flags),
  };
}

/** Commands that delete just these objects, which share a namespace, whatever the user's target was. */
export function commandsForObjects(invocation: Invocation, refs: readonly ObjectRef[]): Commands {
  const objects = refs.map((ref) => ({ kind: kindKey(ref).toLowerCase(), name: ref.name }));
  const { kubeconfig, context } = invocation.flags;
  const flags = { kubeconfig, context, namespace: refs[0]?.namespace };
  return commandsFor({ ...invocation, selection: { type: "named", objects }, flags });
}

function deleteCommand({ program, verb, selection, flags, kubectlFlags }: Invocation, remedy: Remedy = {}): string {
  // A timeout that ends before the release is due would make the advice useless.
  const isTooShort = remedy.releaseFinalizers?.some(
    ({ afterSeconds }) => afterSeconds >= (flags.timeoutSeconds ?? Infinity),
  );
  const settings = merged(isTooShort ? { ...flags, timeoutSeconds: undefined } : flags, remedy);
  return shellCommand([
    ...program,
    "delete",
    ...targetWords(selection, flags),
    ...flag("-n", flags.namespace),
    ...(flags.allNamespaces ? ["-A"] : []),
    ...(kubectlFlags === undefined || selection.type === "stack" ? connectionWords(flags) : kubectlFlags),
    ...policyFlags(settings),
    ...(flags.leftover ?? []).flatMap((ref) => flag("--leftover", `${kindKey(ref)}/${qualifiedName(ref)}/${ref.uid}`)),
    ...flag("--receipt", flags.receipt),
    ...flag("-o", verb === "delete" ? flags.output : undefined),
    ...(flags.yes ? ["--yes"] : []),
  ]);
}

function targetWords(selection: TargetForm, flags: Flags): string[] {
  switch (selection.type) {
    case "named": {
      const [first, ...rest] = selection.objects;
      const isOneKind =
        rest.length > 0 && selection.objects.every(({ kind, name }) => kind === first?.kind && !name.startsWith("-"));
      if (first && isOneKind) return [first.kind, ...selection.objects.map(({ name }) => name)];
      return selection.objects.map(({ kind, name }) => `${kind}/${name}`);
    }
    case "listed":
      return [selection.kinds.join(), ...(selection.labelSelector ? ["-l", selection.labelSelector] : ["--all"])];
    case "files":
      return selection.paths.flatMap((path) => ["-f", path]);
    case "users":
      return guardWords(flags);
    case "cluster":
      return ["--whole-cluster"];
    case "stack":
      return [
        ...flag("--stack", flags.stack),
        ...flag("--stack-file", flags.stackFile),
        ...flag("--cluster", flags.cluster),
      ];
    case "none":
      return [];
  }
}

function connectionWords({ kubeconfig, context }: Flags): string[] {
  return [...flag("--kubeconfig", kubeconfig), ...flag("--context", context)];
}

function flag(name: string, value: string | undefined): string[] {
  return value === undefined ? [] : [name, value];
}
