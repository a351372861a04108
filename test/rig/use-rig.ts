import { after, before } from "node:test";
import { Rig, type RigOptions } from "./rig";

/** A rig that starts before the tests of this file, and stops after them. */
export function useRig(options?: RigOptions): Rig {
  const rig = new Rig();
  before(() => rig.start(options));
  after(() => rig.stop());
  return rig;
}
