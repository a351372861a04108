import type { KubeObject } from "../../../rig/api";
import { rule, WRITE } from "../../../rig/manifests/basics";
import { fatesOf, guardOf, setOf, written } from "../../../support/selecting";
import { controller, widget, type Objects } from "../../../support/worlds";

export const CLEANUP = "acme.io/cleanup";
export const RIGHTS = {
  status: [rule("acme.io", ["widgets", "widgets/status"], WRITE)],
  group: [rule("acme.io", "*", "*")],
  named: [rule("acme.io", "widgets", WRITE)],
  all: [rule("*", "*", "*")],
};
export const [DELETED, REFUSED, LEFT] = ["delete", "refuse", "leave"].map((fate) => [`${fate} Widget shop/a`]);

/** Its container is not called `manager`, so that only its own name can fit a field manager. */
export function program(name: string, right: keyof typeof RIGHTS, options = {}): KubeObject[] {
  return controller(name, RIGHTS[right], {
    podSpec: { containers: [{ name: "web", image: `x/${name}` }] },
    ...options,
  });
}

export const heldBy = (author: string | undefined, object = widget("a")) =>
  written(object, { finalizers: { [CLEANUP]: author } });
export const guarding = (install: KubeObject[], ...others: Objects) => fatesOf(guardOf(install), [install, ...others]);
export const removing = (install: KubeObject[], ...others: Objects) => fatesOf(setOf(install), [install, ...others]);
