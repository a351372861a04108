import type { Profile } from "./profile";

const SOURCE =
  "https://github.com/external-secrets/external-secrets/blob/cc5bfbc2234ace9cb0caff4ea89c435cf517b27b/pkg/controllers";

export const externalSecrets: Profile = {
  // A ClusterExternalSecret puts this on each namespace that it writes to.
  bystanderFinalizers: {
    names: ["externalsecrets.external-secrets.io/ces-*"],
    sources: [`${SOURCE}/clusterexternalsecret/clusterexternalsecret_controller.go#L270-L343`],
  },
};
