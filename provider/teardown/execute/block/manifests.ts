import { createHash } from "node:crypto";
import { parseJson } from "../../../objects/unknown-values";
import { bodyOf } from "../../../objects/bodies";
import { KIND } from "../../../objects/kinds";
import type { Manifest } from "../../../objects/manifest";
import { kindKey, type ApiKind, type LiveObject } from "../../../objects/object";
import { BLOCK_BINDING, BLOCK_NAME, BLOCK_POLICY } from "../../../relations/admission/block";

export const BLOCK_STACK = "pulumi-kubernetes-teardown/blocked-by-stack";
export const BLOCK_EXPIRES = "pulumi-kubernetes-teardown/expires";
/** The arguments of kubectl that lift a block. */
export const LIFT = [
  "delete",
  `${BLOCK_BINDING.singular},${BLOCK_POLICY.singular}`,
  BLOCK_NAME,
  "--ignore-not-found",
] as const;

/** CEL parses no expression of over 100,000 characters, and a key has up to 700. */
const KEYS_PER_LIST = 140;
const ALWAYS_MATCHED: readonly string[] = [KIND.service, KIND.ingress, KIND.gateway, KIND.claim];

/** What a block denies, beyond new load balancers and claims. */
export interface Denied {
  /** Objects, as `refKey` spells them. */
  names: readonly string[];
  /** The kinds of node pools and their machines, as `kindKey` spells them. */
  poolKinds: readonly string[];
  /** The UIDs of the objects whose finalizers may still need a claim. */
  claimOwners: readonly string[];
}

export interface Block extends Denied {
  /** The stack that is being destroyed, if it is not the command that tears the cluster down. */
  stack?: string;
  /** An RFC 3339 time, by the cluster's clock. */
  expires: string;
}

/** JSON's escapes are all valid in CEL, so no name can end its string. */
const literal = JSON.stringify;

const IS_BALANCER = `(variables.kind in ${literal([KIND.ingress, KIND.gateway])} ||
  variables.kind == ${literal(KIND.service)} && object.spec.type == "LoadBalancer")`;
/** A clean-up Job gets its scratch volume as a claim that its Pod owns. */
const IS_FOR_FINALIZER = `variables.owners.exists(owner,
  variables.claimOwners.exists(list, owner.uid in list) || size(variables.claimOwners) > 0 && owner.kind in ["Pod", "Job"])`;

export function tearingDown(stack: string | undefined): string {
  const by = stack === undefined ? "k8s-teardown delete --whole-cluster" : `stack ${stack}`;
  return `This cluster is being torn down by ${by}`;
}

/** The policy and its binding, and an object that only this very revision of the policy denies. */
export function manifestsOf(block: Block, kinds: readonly ApiKind[]): Record<"policy" | "binding" | "probe", Manifest> {
  const { stack, expires, names, poolKinds, claimOwners } = block;
  const revision = createHash("sha256").update(JSON.stringify(block)).digest("hex").slice(0, 16);
  const [named, owners] = [listsOf("names", names), listsOf("claimOwners", claimOwners)];
  const denials = [
    IS_BALANCER,
    `variables.kind == ${literal(KIND.claim)} && !${IS_FOR_FINALIZER}`,
    // A pool owns the machines that it launches, and those are needed while pods move.
    "variables.kind in variables.poolKinds && size(variables.owners) == 0",
    "variables.names.exists(list, variables.key in list)",
  ];
  const matched = new Set([...ALWAYS_MATCHED, ...poolKinds, ...names.map((key) => key.split("/")[0])]);
  const rule = (operation: string, group: string, plural: string, resourceNames?: string[]): object => ({
    operations: [operation],
    apiGroups: [group],
    apiVersions: ["*"],
    resources: [plural],
    resourceNames,
  });
  const message = `${tearingDown(stack)}, so this may not be created until ${expires}. If the cluster is to stay, run: kubectl ${LIFT.join(" ")}`;
  const denying = (condition: string): object => ({
    expression: `!(${condition})`,
    reason: "Forbidden",
    message: message.replace(/\s+/g, " "),
  });
  const spec = {
    // An error in an expression would otherwise deny requests for ever, because the expiry is an expression too.
    failurePolicy: "Ignore",
    matchConstraints: {
      resourceRules: [
        ...kinds.filter((kind) => matched.has(kindKey(kind))).map(({ group, plural }) => rule("CREATE", group, plural)),
        rule("UPDATE", "", "services"),
        rule("CREATE", "", "configmaps", [BLOCK_NAME]),
      ],
    },
    matchConditions: [{ name: "has-not-expired", expression: isBefore(expires) }],
    variables: [
      { name: "kind", expression: 'request.kind.kind + (request.kind.group == "" ? "" : "." + request.kind.group)' },
      {
        name: "key",
        expression: 'variables.kind + "/" + object.metadata.?namespace.orValue("") + "/" + object.metadata.name',
      },
      { name: "owners", expression: "object.metadata.?ownerReferences.orValue([])" },
      { name: "poolKinds", expression: literal(poolKinds) },
      ...named,
      ...owners,
    ],
    validations: [
      denying(`request.operation == "CREATE" && (${denials.join(" || ")})`),
      denying(`request.operation == "UPDATE" && ${IS_BALANCER} && oldObject.spec.type != "LoadBalancer"`),
      denying(
        `variables.kind == ${literal(KIND.configMap)} && object.?data.?revision.orValue("") == ${literal(revision)}`,
      ),
    ],
  };
  const metadata = {
    name: BLOCK_NAME,
    annotations: { [BLOCK_EXPIRES]: expires, ...(stack && { [BLOCK_STACK]: stack }) },
  };
  const apiVersion = `${BLOCK_POLICY.group}/v1`;
  return {
    policy: { apiVersion, kind: BLOCK_POLICY.kind, metadata, spec },
    binding: {
      apiVersion,
      kind: BLOCK_BINDING.kind,
      metadata,
      spec: { policyName: BLOCK_NAME, validationActions: ["Deny"] },
    },
    probe: {
      apiVersion: "v1",
      kind: KIND.configMap,
      metadata: { name: BLOCK_NAME, namespace: "default" },
      data: { revision },
    },
  };
}

/** What an earlier run's policy denies. Those objects are gone, so nothing else remembers them. */
export function deniedBy(policy: LiveObject | undefined): Denied {
  const variables = bodyOf(policy, KIND.admissionPolicy).spec?.variables ?? [];
  const valuesOf = (pattern: RegExp): string[] =>
    variables
      .flatMap(({ name = "", expression = "" }) => (pattern.test(name) ? parseJson(expression) : []))
      .filter((value) => typeof value === "string");
  return { names: valuesOf(/^names\d+$/), poolKinds: valuesOf(/^poolKinds$/), claimOwners: [] };
}

/** Variables that hold the values in short lists, and then one with this name that holds those lists. */
function listsOf(name: string, values: readonly string[]): { name: string; expression: string }[] {
  const lists = Array.from({ length: Math.ceil(values.length / KEYS_PER_LIST) }, (_, index) => ({
    name: `${name}${index}`,
    expression: literal(values.slice(index * KEYS_PER_LIST, (index + 1) * KEYS_PER_LIST)),
  }));
  return [...lists, { name, expression: `[${lists.map((list) => `variables.${list.name}`).join(", ")}]` }];
}

/** CEL has no clock, but the API server has stamped the object before it asks: when it was created, or last written. */
function isBefore(time: string): string {
  const limit = `timestamp(${literal(time)})`;
  return `request.operation == "CREATE"
  ? timestamp(object.metadata.creationTimestamp) < ${limit}
  : has(object.metadata.managedFields) && object.metadata.managedFields.all(one, !has(one.time) || timestamp(one.time) < ${limit})`;
}
