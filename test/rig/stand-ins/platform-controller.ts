import type { Api, KubeObject } from "../api";
import { Controller, describe, isTerminating, type Duty } from "./controller";
import type { World } from "./world";

/** One of a managed platform's controllers. It is told what to do for each object, since each platform has its own rules. */
export class PlatformController extends Controller {
  /** The objects that admission did not let it put back, with the denial. */
  readonly denials = new Map<string, string>();
  private readonly tasks: ((api: Api) => void)[] = [];

  constructor(world: World, name: string, podless: boolean) {
    super(world, name, { name }, podless);
  }

  /** Serves whichever object has this name, also one that has been put back. */
  finalizes(object: KubeObject, duty: Duty): void {
    this.tasks.push((api) => {
      const live = this.world.mirror.find(object);
      if (live) this.serve(api, live, duty);
    });
  }

  /** Deletes the object once `leader` has gone. */
  collects(object: KubeObject, leader: KubeObject): void {
    this.tasks.push((api) => {
      const live = this.world.mirror.find(object);
      if (!live || isTerminating(live) || this.world.mirror.find(leader)) return;
      this.world.work(`collect ${describe(object)}`, async () => (await api.exists(leader)) || api.delete(live));
    });
  }

  /** Makes the object again whenever it has gone. */
  putsBack(object: KubeObject): void {
    this.tasks.push((api) => {
      if (this.world.mirror.find(object)) return;
      this.world.work(`put back ${describe(object)}`, () =>
        api.create(object).catch((error) => {
          if (error.status === 403) this.denials.set(describe(object), error.message);
          throw error;
        }),
      );
    });
  }

  protected reconcile(api: Api): void {
    for (const task of this.tasks) this.world.look(() => task(api));
  }
}
