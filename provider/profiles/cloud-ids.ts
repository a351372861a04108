// How clouds spell the ids of what they hold. An id shows its cloud by its form alone, so these are always in force.

/** The forms of AWS, Google Cloud, Azure, Oracle Cloud and IBM Cloud. */
export const CLOUD_ID = new RegExp(
  [
    "^arn:[a-z-]+:",
    "^(https:)?//[a-z.-]+\\.googleapis\\.com/.*projects/",
    "^projects/[^/]+/[a-zA-Z]+/",
    "^/subscriptions/[^/]+/",
    "^ocid1\\.",
    "^crn:v1:",
  ].join("|"),
);

/** A field with such a name holds the object's own id. Other ids may be those of a role or a network that it uses. */
export const OWN_ID_FIELD = /^(arn|id|selfLink|externalRef)$/i;

/** The Azure resource group of a machine, a disk or a share. A share with an empty one is in the nodes' group. */
export function resourceGroupIn(id = "", driver = ""): string | undefined {
  const isProvisionedShare = /^(file|blob)\.csi\.azure\.com$/.test(driver) && id.includes("#");
  return isProvisionedShare ? id.split("#")[0] : /\/resourceGroups\/([^/]+)\//i.exec(id)?.[1];
}
