import { z } from "zod";
import { groupOf, nameOf, refKey, toRef, type ObjectRef } from "../objects/object";
import { checkedText, commonArgs, namespaceName } from "./common-args";
import { guardLifecycle } from "./guard";
import { choices } from "./validation";

const WORKLOADS = { Deployment: "deploy", DaemonSet: "ds", StatefulSet: "sts" };

/** Accepts what kubectl does: any case, the plural, the short name, and the group. */
function workloadKind(text: string): string | undefined {
  const name = text.toLowerCase().replace(/\.apps$/, "");
  const spellings = (kind: string, short: string): string[] => [kind.toLowerCase(), `${kind.toLowerCase()}s`, short];
  return Object.entries(WORKLOADS).find(([kind, short]) => spellings(kind, short).includes(name))?.[0];
}

const text = checkedText(() => undefined);

const INPUT_KINDS =
  "must be a Chart, Release, ConfigGroup, ConfigFile, ManagedSet, workload or { namespace, kind, name }, or a list of them";

/** Only an entry that the user wrote has no `apiVersion`. */
const entry = z
  .strictObject(
    { namespace: namespaceName.optional(), kind: text, name: text, apiVersion: text.optional() },
    { error: (issue) => (issue.code === "invalid_type" ? INPUT_KINDS : undefined) },
  )
  .superRefine(({ apiVersion, namespace, kind }, context) => {
    if (apiVersion !== undefined) return;
    if (namespace === undefined) context.addIssue({ code: "custom", path: ["namespace"], message: "is required" });
    if (workloadKind(kind) === undefined) {
      context.addIssue({ code: "custom", path: ["kind"], message: `must be ${choices(Object.keys(WORKLOADS))}` });
    }
  });

function installOf(controller: readonly z.infer<typeof entry>[]): ObjectRef[] {
  const refs = controller.map(({ apiVersion, kind, namespace, name }) =>
    apiVersion === undefined
      ? toRef({ group: "apps", kind: workloadKind(kind) ?? kind, namespace, name })
      : toRef({ group: groupOf(apiVersion), kind, namespace, name }),
  );
  return refs.sort((a, b) => (refKey(a) < refKey(b) ? -1 : 1));
}

export const controllerGuard = guardLifecycle({
  args: commonArgs.extend({ controller: z.array(entry).min(1, "must hold at least one Kubernetes object") }),
  target: ({ controller }) => ({ install: installOf(controller) }),
  title: ({ controller }) => {
    const [first, ...others] = installOf(controller).filter(({ kind }) => Object.hasOwn(WORKLOADS, kind));
    if (!first) return "the controller";
    return `the controller in ${nameOf(first)}${others.length > 0 ? ` (and ${others.length} more)` : ""}`;
  },
});
