import { catalogue } from "../../provider/profiles/catalogue";
import { PROFILES } from "../../provider/profiles/index";

/** Empties the profiles and the catalogue in this process, and returns the function that fills them again. */
export function switchProfilesOff(): () => void {
  const lists = [PROFILES, catalogue()] as unknown[][];
  const taken = lists.map((list) => list.splice(0));
  return () => lists.forEach((list, index) => list.push(...taken[index]));
}

/** Runs synchronous work with no profile and an empty catalogue. A World remembers facts, so make it inside. */
export function withoutProfiles<Result>(work: () => Result): Result {
  const switchOn = switchProfilesOff();
  try {
    return work();
  } finally {
    switchOn();
  }
}
