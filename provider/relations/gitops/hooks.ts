import type { Manifest } from "../../objects/manifest";
import { HOOK_MARKERS, NOT_AN_EVENT } from "../../profiles/hooks";

type Annotated = { metadata: Pick<Manifest["metadata"], "annotations"> };

function eventsOf({ metadata: { annotations } }: Annotated): string[] {
  return HOOK_MARKERS.flatMap(({ events }) => String(annotations?.[events] ?? "").split(","))
    .map((event) => event.trim().toLowerCase())
    .filter((event) => event !== "" && event !== NOT_AN_EVENT);
}

export type DeleteEvent = "pre-delete" | "post-delete";

/** Whether it is a hook of that event, or else of either. */
export function isDeleteHook(manifest: Annotated, when?: DeleteEvent): boolean {
  const wanted = HOOK_MARKERS.flatMap((marker) =>
    when ? marker[when] : [marker["pre-delete"], marker["post-delete"]],
  );
  return eventsOf(manifest).some((event) => wanted.includes(event));
}

/** Only a hook of nothing but deletes, rollbacks and tests is not. An account may serve an install's Job as well. */
export function isPartOfInstall(manifest: Manifest): boolean {
  const later = HOOK_MARKERS.flatMap((marker) => [marker["pre-delete"], marker["post-delete"], ...marker.notAtInstall]);
  const events = eventsOf(manifest);
  return events.length === 0 || events.some((event) => !later.includes(event));
}

/** As in Helm, a weight that is no whole number counts as 0. */
export function weightOf({ metadata: { annotations } }: Manifest): number {
  const weights = HOOK_MARKERS.map(({ weight }) => String(annotations?.[weight] ?? "").trim());
  return Number(weights.find((text) => /^[+-]?\d+$/.test(text)) ?? 0);
}
