import type { Profile } from "./profile";

const SOURCE =
  "https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/225f44568848eb25f13e304a5f1cc68c0cd9415d/pkg";

/** EKS Auto Mode runs the same controller under another domain, so these facts leave the domain open. */
export const awsLoadBalancer: Profile = {
  parentLabels: { names: ["stack-name"], sources: [`${SOURCE}/deploy/tracking/provider.go#L37-L41`] },
  balancerFinalizers: { names: ["resources"], sources: [`${SOURCE}/shared_constants/finalizers.go#L11`] },
};
