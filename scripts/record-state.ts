// Usage: npm run build && node --import tsx scripts/record-state.ts NAME
// Records in test/fixtures/NAME what the current code leaves in a stack and in a cluster, for test/pulumi/state.test.ts.
import fs from "node:fs";
import path from "node:path";
import { inventories, succeeds } from "../test/pulumi/declared";
import { allComponents, SET_OBJECTS } from "../test/pulumi/six-components";
import { checkout, namespace, serviceAccount, startRig } from "../test/rig";

const [recording = ""] = process.argv.slice(2);
const folder = path.join(checkout, "test/fixtures", recording);

/** Paths of the machine that made the record. */
const LOCAL = ["sourcePosition", "stackTrace"];

function save(name: string, value: unknown): void {
  const text = JSON.stringify(value, (key, each) => (LOCAL.includes(key) ? undefined : each), 2);
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, name), `${text}\n`);
}

async function main(): Promise<void> {
  if (!/^\w[\w.-]*$/.test(recording)) throw new Error("Give the recording a name, such as release-0.2.0.");
  if (fs.existsSync(folder)) throw new Error(`${folder} exists. Stacks in use look like it, so it is never rewritten.`);
  const rig = await startRig();
  try {
    const { project } = await allComponents(rig);
    await project.up();
    await succeeds(project.pulumi(["stack", "export", "--show-secrets", "--file", "stack.json"]));
    save("stack.json", JSON.parse(fs.readFileSync(path.join(project.dir, "stack.json"), "utf8")));

    const live = (objects) => Promise.all(objects.map((object) => rig.api.get(object)));
    const own = [
      namespace("kube-system"),
      namespace("default"),
      serviceAccount({ name: "default", namespace: "default" }),
    ];
    save("cluster.json", {
      found: await live(own),
      created: await live([namespace("shop"), ...SET_OBJECTS, ...(await inventories(rig, "app"))]),
    });
  } finally {
    await rig.stop();
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
