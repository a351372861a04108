import { accountWithRights, READ, rule, WRITE } from "../manifests/basics";
import { SNAPSHOT_GROUP, snapshotCrds } from "../manifests/storage";
import { deployment } from "../manifests/workloads";
import { Supervisor, type CommandLine, type Host } from "./supervisor";

const [name, namespace] = ["snapshot-controller", "snapshot-system"];

/** The cluster's snapshot controller. It is an install of its own, apart from every driver. */
export class SnapshotController extends Supervisor {
  readonly options = { name, namespace };
  readonly manifests = [
    ...snapshotCrds(),
    ...accountWithRights(name, namespace, [
      rule("", "persistentvolumes", READ),
      rule("", "persistentvolumeclaims", [...READ, "update"]),
      rule("", "events", ["create", "patch"]),
      rule(SNAPSHOT_GROUP, "volumesnapshotclasses", READ),
      rule(SNAPSHOT_GROUP, ["volumesnapshots", "volumesnapshotcontents"], WRITE),
      rule(SNAPSHOT_GROUP, ["volumesnapshots/status", "volumesnapshotcontents/status"], ["update", "patch"]),
    ]),
    deployment({ name, namespace, account: name }),
  ];

  constructor(host: Host) {
    super(host, name, { name });
  }

  protected commands(kubeconfigPath: string): CommandLine[] {
    return [[name, `--kubeconfig=${kubeconfigPath}`]];
  }
}
