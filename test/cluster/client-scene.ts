import { openCluster } from "../../provider/cluster/index";
import { kindKey } from "../../provider/objects/object";
import { namespace, until, type Hook, type Rig } from "../rig";

export const HOLD = "example.com/hold";

/** A connection through a fault proxy, and a namespace of the test's own. */
export async function setUp(rig: Rig, t, name: string, options = {}) {
  await rig.api.apply(namespace(name));
  const proxy = await rig.proxy();
  const { reader, writer, close } = await openCluster({ kubeconfig: proxy.kubeconfig, namespace: name }, options);
  t.after(close);
  const kind = (key: string) => until(async () => (await reader.discover()).kinds.find((k) => kindKey(k) === key));
  return {
    proxy,
    reader,
    writer,
    kind,
    maps: await kind("ConfigMap"),
    at: (n: string) => ({ name: n, namespace: name }),
  };
}

export const once = (hook: Hook): Hook => {
  let fault;
  return (request) => (fault ? undefined : (fault = hook(request)));
};
