import assert from "node:assert/strict";
import { World } from "../../provider/objects/world";
import { Strength } from "../../provider/teardown/order/relation";
import { relate } from "../../provider/teardown/order/rules/index";
import type { KubeObject } from "../rig/api";
import { idOf, worldOf, type Objects } from "./worlds";

/** The relations among these objects, all of them in scope, apart from the precaution that relates nearly all. */
export function relationsOf(...given: Objects | [World]) {
  const world = given[0] instanceof World ? given[0] : worldOf(...(given as Objects));
  const relations = relate(
    world,
    world.objects.map((object) => [object]),
  ).filter(({ strength }) => strength > Strength.precaution);
  const between = (user: KubeObject, needed: KubeObject) =>
    relations
      .filter(({ users }) => users.some(({ uid }) => uid === idOf(user)))
      .filter((relation) => relation.needed.some((one) => one?.uid === idOf(needed)))
      .sort((a, b) => b.strength - a.strength)
      .at(0);
  return {
    between,
    needs(user: KubeObject, needed: Objects, evidence = /./) {
      for (const one of needed.flat()) {
        assert.match(between(user, one)?.evidence ?? "", evidence, `${idOf(user)} needs ${idOf(one)}`);
      }
    },
    ignores(user: KubeObject, others: Objects) {
      assert.deepEqual(
        others
          .flat()
          .filter((one) => between(user, one))
          .map(idOf),
        [],
      );
    },
  };
}
