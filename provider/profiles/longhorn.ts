import type { Profile } from "./profile";

const SOURCE = "https://github.com/longhorn/longhorn-manager/blob/5ddaa369fa7e3b0da9ee9fd42dbec24e25f793f6";

export const longhorn: Profile = {
  data: {
    names: ["Volume.longhorn.io", "Snapshot.longhorn.io", "Backup.longhorn.io", "BackupVolume.longhorn.io"],
    sources: [
      `${SOURCE}/csi/controller_server.go#L500`,
      `${SOURCE}/controller/snapshot_controller.go#L833`,
      `${SOURCE}/controller/backup_controller.go#L1149`,
      `${SOURCE}/controller/backup_volume_controller.go#L243`,
    ],
  },
  // Its webhook denies the deletion of every setting, of a working node, and of the default image and backup target.
  undeletable: {
    names: ["Setting.longhorn.io", "Node.longhorn.io", "EngineImage.longhorn.io", "BackupTarget.longhorn.io"],
    sources: [
      `${SOURCE}/webhook/resources/setting/validator.go#L66`,
      `${SOURCE}/webhook/resources/node/validator.go#L261`,
      `${SOURCE}/webhook/resources/engineimage/validator.go#L40`,
      `${SOURCE}/webhook/resources/backuptarget/validator.go#L203`,
    ],
  },
};
