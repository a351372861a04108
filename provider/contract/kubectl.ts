/** All that advice may ask of kubectl. The tests follow each verb. */
export const KUBECTL_VERBS = [
  "annotate",
  "create",
  "delete",
  "describe",
  "edit",
  "logs",
  "patch",
  "scale",
  "taint",
] as const;

export type KubectlArguments = readonly [verb: (typeof KUBECTL_VERBS)[number], ...rest: string[]];
