// Which project an API group, a finalizer or a class belongs to, going by the domain in its name.
import { isCustom } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { hasWords } from "./field-managers";

const COMMON_DOMAINS = /^(k8s\.io|x-k8s\.io|kubernetes\.io|github\.(com|io)|example\.(com|org))$/;

/** Some projects write their domain backwards, as in `io.cilium`. */
const BACKWARDS = /^(io|com|org)\.(.*\.)?[^.]{4,}$/;

/** `service.k8s.aws/resources` gives `k8s.aws`. Under a domain that many share, one more label is kept. */
export function domainOf(name: string): string {
  const host = name.split("/")[0] ?? "";
  const labels = BACKWARDS.test(host) ? host.split(".").reverse() : host.split(".");
  return labels.slice(COMMON_DOMAINS.test(labels.slice(-2).join(".")) ? -3 : -2).join(".");
}

/** Whether the workload is named after the project of that API group, as `velero` is after `velero.io`. */
export function isNamedAfter(workload: LiveObject, group: string): boolean {
  return isCustom({ group }) && hasWords(workload.name, domainOf(group).split(".")[0] ?? "");
}

/** Whether the finalizer is from another project than the object's kind. */
export function isForeign({ group }: LiveObject, finalizer: string | undefined): finalizer is string {
  return finalizer !== undefined && domainOf(finalizer).includes(".") && domainOf(finalizer) !== domainOf(group);
}
