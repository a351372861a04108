import fs from "node:fs";
import path from "node:path";
import { checkout, type Rig } from "../rig";

export const fixtures = path.join(checkout, "test/fixtures");
export const fixture = (recording, name) => fs.readFileSync(path.join(fixtures, recording, name), "utf8");

/** Makes the recorded objects again, and returns the recorded state with this cluster's UIDs, as if it were made now. */
export async function restore(rig: Rig, recording: string) {
  const { found, created } = JSON.parse(fixture(recording, "cluster.json"));
  const uids = new Map<string, string>();
  const translate = (text) => text.replace(/[0-9a-f-]{36}/g, (uid) => uids.get(uid) ?? uid);
  for (const object of found) uids.set(object.metadata.uid, (await rig.api.get(object)).metadata.uid);
  for (const object of created) {
    const copy = JSON.parse(translate(JSON.stringify(object)));
    for (const field of ["uid", "resourceVersion"]) delete copy.metadata[field];
    for (const field of ["clusterIP", "clusterIPs"]) delete copy.spec?.[field];
    uids.set(object.metadata.uid, (await rig.api.create(copy)).metadata.uid);
    // Whoever creates an object is recorded as the manager of all its fields.
    await rig.api.patch(copy, { metadata: { managedFields: copy.metadata.managedFields } });
  }
  const state = translate(fixture(recording, "stack.json"));
  return { created, state: state.replace(/"created": "[^"]+"/g, `"created": "${new Date().toISOString()}"`) };
}
