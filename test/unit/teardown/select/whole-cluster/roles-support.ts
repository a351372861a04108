import { refusalsOf } from "../../../../../provider/teardown/plan/refusals";
import { loadBalancerService, manifest } from "../../../../rig";
import { custom, disk, SHOP } from "../../../../support/selecting";
import { planOfDrain } from "../../../../support/whole-cluster";
import { finalized } from "../../../../support/worlds";

export const ARN = "arn:aws:rds:us-east-1:111122223333:db:orders";
export const held = (kind: string, name: string, metadata = {}, fields = {}) =>
  finalized(custom(kind, name, metadata, fields), `${kind.slice(kind.indexOf(".") + 1)}/cleanup`);
export const node = (name: string, metadata = {}, spec = {}) => manifest("v1", "Node", { name, ...metadata }, { spec });
export const balancer = loadBalancerService({ name: "web", ...SHOP });
export const [claim, volume] = disk("data", "disk.example.com");
export const decisionsOf = (...given: Parameters<typeof planOfDrain>) =>
  JSON.parse(JSON.stringify(refusalsOf(planOfDrain(...given).plan))).map(({ decision, objects }) => ({
    ...decision,
    count: objects.length,
  }));
