import { catalogue } from "../../provider/profiles/catalogue";
import { PROFILES } from "../../provider/profiles/index";

/** Runs synchronous work with no profile and an empty catalogue. A World remembers facts, so make it inside. */
export function withoutProfiles<Result>(work: () => Result): Result {
  const lists = [PROFILES, catalogue()] as unknown[][];
  const taken = lists.map((list) => list.splice(0));
  try {
    return work();
  } finally {
    lists.forEach((list, index) => list.push(...taken[index]));
  }
}
