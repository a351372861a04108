// The engine's one entry. Other folders import nothing else from it.
export { blockWarnings, liftBlockOfStack } from "./execute/block/lifting";
export { tearDown, type TeardownOptions } from "./execute/loop";
export { Forecast } from "./forecast";
export { planTeardown } from "./preview";
export { explain, type Question } from "./why";
