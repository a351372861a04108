import { DynamicProvider } from "./host/dynamic-provider";

/** What the stub in a stack's state calls; it is not for programs. Stacks of every earlier release load it by this name. */
export const provider: object = new DynamicProvider();
