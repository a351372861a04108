import type { Profile } from "./profile";

const SOURCE = "https://github.com/kedacore/keda/blob/8b4f083ca8c8c2baf8477e322bd4d16ac4dfa09a";

export const keda: Profile = {
  // It stops scaling, and may restore a replica count.
  inClusterFinalizers: {
    names: ["finalizer.keda.sh"],
    sources: [`${SOURCE}/controllers/keda/scaledobject_finalizer.go#L39`],
  },
};
