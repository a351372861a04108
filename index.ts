export type { FinalizerReleaseArgs, TeardownArgs } from "./components/args";
export { ControllerGuard } from "./components/controller-guard";
export type { ControllerGuardArgs, WorkloadArgs } from "./components/controller-guard";
export { CsiDriverGuard } from "./components/csi-driver-guard";
export type { CsiDriverGuardArgs } from "./components/csi-driver-guard";
export { LoadBalancerGuard } from "./components/load-balancer-guard";
export type { LoadBalancerGuardArgs } from "./components/load-balancer-guard";
export { OperatorGuard } from "./components/operator-guard";
export type { OperatorGuardArgs } from "./components/operator-guard";
