import { z } from "zod";
import { CONTROLLER_KINDS, controllerKindOf } from "../../contract/target-checks";
import { groupOf, refKey, toRef, type ObjectRef } from "../../objects/object";
import { choices } from "../../objects/text";
import { checkedText, commonArgs, namespaceName } from "../../policy/common-args";
import { withOthers } from "../../report/words";
import { guardLifecycle } from "./guard";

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
    if (controllerKindOf(kind) === undefined) {
      context.addIssue({
        code: "custom",
        path: ["kind"],
        message: `must be ${choices(Object.keys(CONTROLLER_KINDS))}`,
      });
    }
  });

function installRefsOf(controller: readonly z.infer<typeof entry>[]): ObjectRef[] {
  const refs = controller.map(({ apiVersion, kind, namespace, name }) =>
    apiVersion === undefined
      ? toRef({ group: "apps", kind: controllerKindOf(kind) ?? kind, namespace, name })
      : toRef({ group: groupOf(apiVersion), kind, namespace, name }),
  );
  return refs.sort((a, b) => (refKey(a) < refKey(b) ? -1 : 1));
}

export const controllerGuard = guardLifecycle({
  args: commonArgs.extend({ controller: z.array(entry).min(1, "must hold at least one Kubernetes object") }),
  target: ({ controller }) => ({ install: installRefsOf(controller) }),
  title: ({ controller }) => {
    const [first, ...others] = installRefsOf(controller).filter(({ kind }) => Object.hasOwn(CONTROLLER_KINDS, kind));
    if (!first) return "the controller";
    return `the controller in ${withOthers(first, others.length)}`;
  },
});
