import type { Profile } from "./profile";

/** These aggregated APIs only answer questions, or show objects that are stored under another kind. */
export const statelessApis: Profile = {
  statelessApis: {
    names: [
      "subresources.kubevirt.io",
      "upload.cdi.kubevirt.io",
      "packages.operators.coreos.com",
      "controlplane.antrea.io",
      "stats.antrea.io",
      "system.antrea.io",
      "allocation.agones.dev",
    ],
    sources: [
      "https://github.com/kubevirt/kubevirt/blob/d923fdb815cd2016ddaebdaaa51db04133576d72/staging/src/kubevirt.io/api/core/v1/register.go#L31",
      "https://github.com/kubevirt/containerized-data-importer/blob/c07cdb6fbd18976c44f65f1e4c0deae03e33e718/pkg/apiserver/apiserver.go#L68",
      "https://github.com/operator-framework/operator-lifecycle-manager/blob/992bb097749e5994eedc5e4882583df952d8a70e/pkg/package-server/storage/reststorage.go#L34",
      "https://github.com/antrea-io/antrea/blob/fc70f2bb7037f398196fd42210d34800cb6aa398/pkg/apiserver/apiserver.go#L224-L253",
      "https://github.com/googleforgames/agones/blob/b19d5fe780b0d08f9e4cc0403c962acdcae199a8/pkg/gameserverallocations/controller.go#L128",
    ],
  },
};
