import type { Manifest } from "../../objects/manifest";
import { HOOK_MARKERS } from "../../profiles/hooks";

type Annotated = { metadata: Pick<Manifest["metadata"], "annotations"> };

function eventsOf({ metadata: { annotations } }: Annotated): string[] {
  return HOOK_MARKERS.flatMap(({ events }) => String(annotations?.[events] ?? "").split(","))
    .map((event) => event.trim().toLowerCase())
    .filter((event) => event !== "");
}

export function isPreDeleteHook(manifest: Annotated): boolean {
  return eventsOf(manifest).some((event) => HOOK_MARKERS.some(({ preDelete }) => preDelete === event));
}

/** A hook that has another event too, such as an account that an install's Job also uses, is a part of the install. */
export function isOnlyForDeletion(manifest: Manifest): boolean {
  const deletionEvents = HOOK_MARKERS.flatMap(({ preDelete, postDelete }) => [preDelete, postDelete]);
  return isPreDeleteHook(manifest) && eventsOf(manifest).every((event) => deletionEvents.includes(event));
}

/** As in Helm, a weight that is no whole number counts as 0. */
export function weightOf({ metadata: { annotations } }: Manifest): number {
  const weights = HOOK_MARKERS.map(({ weight }) => String(annotations?.[weight] ?? "").trim());
  return Number(weights.find((text) => /^[+-]?\d+$/.test(text)) ?? 0);
}
