import type { Json } from "./api";
import type { Access, ControlPlane } from "./control-plane";
import { grant, namespace, serviceAccount } from "./manifests/basics";
import { until } from "./until";

export interface UserOptions {
  name: string;
  /** Cluster-wide rights. */
  rules?: Json[];
  /** Rights within namespaces, which must exist. */
  namespaceRules?: Record<string, Json[]>;
  /** Authenticates with a client certificate instead of an account's token. */
  certificate?: boolean;
  /** The namespace of its account. */
  home?: string;
}

export async function createUser(plane: ControlPlane, options: UserOptions): Promise<Access> {
  const { name, rules = [], namespaceRules = {}, home = "rig-users" } = options;
  const { api, server } = plane.admin;
  let access: Access;
  if (options.certificate) {
    access = plane.access(server, { certificate: plane.authority.issue(name) });
  } else {
    await api.apply(namespace(home), serviceAccount({ name, namespace: home }));
    const path = `/api/v1/namespaces/${home}/serviceaccounts/${name}/token`;
    const { status } = await api.request("POST", path, { spec: { expirationSeconds: 86_400 } });
    access = plane.access(server, { token: status.token });
  }
  const subject = options.certificate ? { kind: "User", name } : { kind: "ServiceAccount", name, namespace: home };
  const scopes: [string | undefined, Json[]][] = [[undefined, rules], ...Object.entries(namespaceRules)];
  for (const [namespace, rules] of scopes) {
    if (rules.length === 0) continue;
    await api.apply(grant({ name: `rig-user-${name}`, namespace }, rules, subject));
    await inEffect(access, namespace, rules[0]);
  }
  return access;
}

/** The authorizer learns of a binding a moment after it is written. */
async function inEffect({ api }: Access, namespace: string | undefined, rule: Json): Promise<void> {
  const verb = rule.verbs[0];
  const [group, resource, name] = [rule.apiGroups?.[0], rule.resources?.[0], rule.resourceNames?.[0]];
  const spec = resource
    ? { resourceAttributes: { namespace, verb, group, resource, name } }
    : { nonResourceAttributes: { verb, path: rule.nonResourceURLs[0] } };
  const review = () => api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", { spec });
  await until(async () => (await review()).status.allowed, { what: "a new user's rights" });
}
