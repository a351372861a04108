// Faults in how a program orders a guard, its controller and the controller's users.
import type { Target, TeardownRequest } from "../contract/request";
import { nameOf, refKey } from "../objects/object";
import { listed } from "../objects/text";
import type { Forecast } from "../teardown/index";
import { plainRefOf, type StackObject } from "./stack-state";

/** `unheld` are the stack's objects that the guard does not depend on. */
export function unheldControllerWarnings(forecast: Forecast, target: Target, unheld: readonly StackObject[]): string[] {
  const controllers = forecast.controllersAmong(unheld.map(plainRefOf), target);
  if (controllers.length === 0) return [];
  return [
    `The stack holds ${listed(controllers.map(nameOf))}, which seems to be the controller, but this guard does not ` +
      "depend on it. A destroy may remove it while the guard still needs it. Put it in the guard's dependsOn, or " +
      "declare it first and call holdStack().",
  ];
}

/** `uncovered` are the stack's objects that do not depend on the guard. */
export function earlyUserWarnings(
  forecast: Forecast,
  request: TeardownRequest,
  uncovered: readonly StackObject[],
): string[] {
  const names = new Set(request.target.install?.map(({ kind, name }) => refKey({ group: "", kind, name })));
  const others = uncovered.filter(({ ref: { kind, name } }) => !names.has(refKey({ group: "", kind, name })));
  const users = forecast.usersAmong(others.map(plainRefOf), request);
  if (users.length === 0) return [];
  return [
    `The stack holds ${listed(users.map(nameOf))}, which needs the controller but is declared before this guard and ` +
      "does not depend on it. A destroy may be refused over it. Declare it after the guard's coverStack(), or give it " +
      "a dependsOn on the guard.",
  ];
}
