import { claimVolume, loadBalancerService, snapshot, statefulSet } from "../../../../rig";
import { boundClaim } from "../../../../support/audit-objects";
import { withMetadata } from "../../../../support/worlds";

export const here = { namespace: "shop" };
export const [claim, volume] = boundClaim("data");
export const app = statefulSet({ name: "app", ...here, volumes: [claimVolume("data")] });
export const balancer = loadBalancerService({ name: "web", ...here });
export const backup = snapshot({ name: "backup", ...here, claim: "data", snapshotClass: "disk" });
export const byPulumi = (object) => withMetadata(object, { labels: { "app.kubernetes.io/managed-by": "pulumi" } });
