// The engine's one entry. Other folders import nothing else from it.
export { planOn, planTeardown, scanAll, scanFor, worldWithout } from "./dry-run";
export { blockWarnings, liftBlockOfStack } from "./execute/block/lifting";
export type { TeardownOptions } from "./execute/loop";
export { tearDown } from "./post-delete";
export { planRemoval } from "./plan/removal";
export { controllersAmong, usersAmong } from "./plan/stack-roles";
export { describeTarget } from "./plan/target-notes";
export { usersOf } from "./select/guarded";
export { exceptionsFor } from "./select/target-exceptions";
export { notVerified } from "./plan/required-lists";
export { explain, type Question } from "./why";
export { DryRuns } from "./scan/dry-runs";
