import { POLICIES } from "../contract/policy-table";
import { InputError } from "../objects/input-error";
import { guardWords } from "./guard-target";
import type { Flags, TargetForm, Verb } from "./invocation";

/** Reads TARGET. Whatever could be taken in two ways is refused, since one of them may delete more. */
export function selectionOf(verb: Verb, words: readonly string[], flags: Flags): TargetForm {
  const { all, selector, filename, allNamespaces } = flags;
  const [guardFlag] = guardWords(flags);
  const hasStack = (flags.stack ?? flags.stackFile) !== undefined;
  if (flags.cluster !== undefined && !hasStack)
    refuse("--cluster names a resource of a stack, so it needs --stack or --stack-file.");
  // For why, a stack only supplies the connections.
  if (hasStack && verb !== "why") return ofStack(words[0] ?? guardFlag, flags);
  if (flags.wholeCluster) return wholeCluster(verb, flags, words[0] ?? guardFlag);
  const misplaced = POLICIES.find(({ onlyFor, write }) => onlyFor === "cluster" && write(flags).length > 0);
  if (misplaced?.flag) refuse(`${misplaced.flag.name} goes only with --whole-cluster or --stack.`);
  if ([words[0], filename, guardFlag].filter((form) => form !== undefined).length > 1) {
    refuse(
      `Give one target: objects, -f or ${guardFlag ?? "--controller"}.${filename && words[0] ? " Each file needs its own -f." : ""}`,
    );
  }
  if (flags.hooks === "run" && !filename) refuse("--hooks run needs -f: the hooks are read from the manifests.");
  const isListing = all === true || selector !== undefined;
  if (words.length > 0) return objectsTargetOf(verb, words, flags, isListing);
  if (isListing) refuse(`${all ? "--all" : "-l"} needs a kind before it, as in: pvc ${all ? "--all" : "-l app=db"}`);
  if (filename && allNamespaces) refuse("-A does not go with -f: each object is in its own namespace.");
  if (filename) return { type: "files", paths: filename };
  if (guardFlag !== undefined) return { type: "users" };
  if (verb !== "why")
    refuse(
      `${verb} needs a target: KIND/NAME, KIND --all, KIND -l SELECTOR, -f, or a flag such as --controller or --csi-driver.`,
    );
  return { type: "none" };
}

/** The stack's state holds the targets, so the command line selects none. */
function ofStack(otherTarget: string | undefined, flags: Flags): TargetForm {
  const { filename, all, selector, namespace, allNamespaces, wholeCluster } = flags;
  if (
    [otherTarget, filename, all, selector, namespace, allNamespaces, wholeCluster].some((given) => given !== undefined)
  )
    refuse("A stack's targets come from its state, so --stack and --stack-file take no other target, and no -n or -l.");
  if (flags.hooks === "run") refuse("--hooks run needs -f: the hooks are read from the manifests.");
  return { type: "stack" };
}

function wholeCluster(verb: Verb, flags: Flags, otherTarget: string | undefined): TargetForm {
  if (verb === "why") refuse("--whole-cluster is for plan and delete. With no target, why looks at the whole cluster.");
  if ([otherTarget, flags.filename, flags.all, flags.selector, flags.namespace].some((given) => given !== undefined))
    refuse("--whole-cluster takes no other target, and no -n or -l.");
  if (verb === "delete" && flags.context === undefined)
    refuse("delete --whole-cluster needs --context, because the current context may be any cluster.");
  return { type: "cluster" };
}

function objectsTargetOf(verb: Verb, words: readonly string[], flags: Flags, isListing: boolean): TargetForm {
  const [first = "", ...names] = words;
  const kinds = first.split(",");
  let objects = kinds.flatMap((kind) => names.map((name) => ({ kind, name })));
  if (words.some((word) => word.includes("/"))) objects = words.map(slashed);
  else if (kinds.includes("")) refuse(`"${first}" is not a kind, or a list of kinds such as deploy,svc.`);

  if (objects.length === 0) {
    if (!isListing && verb !== "why") refuse(`Say which: ${first} NAME, ${first} -l SELECTOR or ${first} --all.`);
    return { type: "listed", kinds, labelSelector: flags.selector, allNamespaces: flags.allNamespaces === true };
  }
  if (isListing) refuse("Names do not go with --all or -l.");
  if (flags.allNamespaces) refuse("A name is looked up in one namespace: use -n, not -A.");
  for (const { name } of objects) if (/^\.{0,2}$|%/.test(name)) refuse(`"${name}" is not an object's name.`);
  return { type: "named", objects };
}

function slashed(word: string): { kind: string; name: string } {
  const [kind, name, ...rest] = word.split("/");
  if (name === undefined)
    refuse(`Write each object as KIND/NAME, or KIND NAME... with no slash and -n for the namespace.`);
  if (!kind || !name || rest.length > 0) refuse(`"${word}" is not KIND/NAME. A namespace goes in -n.`);
  return { kind, name };
}

function refuse(problem: string): never {
  throw new InputError([problem]);
}
