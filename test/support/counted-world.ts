import { World } from "../../provider/objects/world";

/** A copy of the World that counts every read of an object's field, and every object in a list that it hands out. */
export function counted({ objects, kinds }: World): { world: World; operations: { count: number } } {
  const operations = { count: 0 };
  const watched = (object) => new Proxy(object, { get: (target, field) => (operations.count++, target[field]) });
  const world = new World(objects.map(watched), kinds);
  for (const method of ["all", "allIn", "objectsIn"]) {
    const original = world[method].bind(world);
    world[method] = (...given) => {
      const found = original(...given);
      operations.count += found.length;
      return found;
    };
  }
  return { world, operations };
}
