import type { Verb } from "./invocation";

export const SUMMARIES: Record<Verb, string> = {
  why: "Show why a deletion is stuck, and the next safe step. Read-only.",
  plan: "Show what delete would do, in which order, and why. Read-only.",
  delete: "Delete in order, and wait until all is gone. Asks first.",
};

const EXAMPLES: Record<Verb, readonly (readonly [args: string, comment: string])[]> = {
  why: [
    ["ns/shop", "Why is this namespace still terminating?"],
    ["", "Everything that has been terminating for over a minute"],
    ["pvc data-db-0 -n shop -o json", "One claim, for a script"],
  ],
  plan: [
    ["--csi-driver ebs.csi.aws.com", "What still needs this driver?"],
    ["--controller deploy/keda/keda-operator", "What still needs this controller?"],
    ["--whole-cluster --from must-gather/", "What would deleting this dumped cluster leak?"],
    ["--stack prod", "What would pulumi destroy of this stack do, or leak?"],
    ["-f platform/ -o mermaid", "Draw the order for a folder of manifests"],
  ],
  delete: [
    ["ns/shop --volumes delete", "Drain a namespace, disks included, then delete it"],
    ["crd/widgets.example.com --dependents delete", "Delete a CRD's instances, then the CRD"],
    ["--whole-cluster --context nightly --volumes delete", "Before the cluster itself is deleted"],
    ["--stack nightly --volumes delete", "Before pulumi destroy deletes the stack's clusters"],
    ["deploy,svc -l app=web -n shop --yes", "Delete by label, without asking"],
  ],
};

const TARGETS = `Targets:
  KIND/NAME...  or  KIND NAME...    kinds and short names are kubectl's
  KIND --all  or  KIND -l SELECTOR
  -f FILE|DIR|-
  --controller, --csi-driver, --api-group, --crd, --finalizer, --load-balancers
  --whole-cluster
  --stack NAME  or  --stack-file FILE`;

const EXIT_CODES = `Exit codes:
  0  done, or nothing is stuck
  1  refused, timed out, interrupted, or still terminating
  2  bad usage or input
  3  cluster unreachable, or access denied`;

/** What follows the options: of one command, or of the whole program. */
export function helpFooter(program: string, verb?: Verb): string {
  const verbs = verb ? [verb] : (Object.keys(EXAMPLES) as Verb[]);
  const examples = verbs.flatMap((each) =>
    EXAMPLES[each]
      .slice(0, verb ? undefined : 1)
      .map(([args, comment]) => `  # ${comment}\n  ${program} ${each} ${args}`.trimEnd()),
  );
  return `\n${TARGETS}\n\nExamples:\n${examples.join("\n\n")}\n\n${EXIT_CODES}`;
}
