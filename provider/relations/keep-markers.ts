import { KEEP_MARKERS } from "../profiles/keep-markers";

interface Marked {
  annotations?: Readonly<Record<string, string>>;
  labels?: Readonly<Record<string, string>>;
}

export interface KeepMarker {
  key: string;
  value: string;
}

/** The annotation or label by which some tool was told not to delete this object. */
export function keepMarkerOf({ annotations, labels }: Marked): KeepMarker | undefined {
  const lists = (list: string | undefined, value: string): boolean =>
    list?.split(",").some((item) => item.trim().toLowerCase() === value.toLowerCase()) ?? false;
  return KEEP_MARKERS.find(({ key, value }) => lists(annotations?.[key], value) || lists(labels?.[key], value));
}
