/** The options by which external-dns is told what to publish and when. Other publishers are read as if they had them. */
export const EXTERNAL_DNS = {
  options: { kinds: ["source", "sources"], policy: "policy", interval: "interval", followsEvents: "events" },
  /** An option may also be a variable, whose name ends with this and the option's name in capitals. */
  variablePrefix: "DNS_",
  /** The sources for routes start with this. A route's records go when its Gateway does. */
  routeSourcePrefix: "gateway-",
  /** The policies `upsert-only` and `create-only`. */
  neverDeletes: /-only$/,
  defaultIntervalSeconds: 60,
  sources: [
    "https://github.com/kubernetes-sigs/external-dns/blob/066a11e2158f87689a01f0ff39493037da958171/pkg/apis/externaldns/types.go",
  ],
} as const;
