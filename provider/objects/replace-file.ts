import { chmodSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";

/** Renames a new copy over the file, so that neither a reader nor a kill meets half of it. The copy must not exist yet. */
export function replaceFile(path: string, content: string | Buffer, copy: string): void {
  const { mode } = statSync(path);
  writeFileSync(copy, "", { flag: "wx", mode });
  try {
    // The umask has narrowed the mode that the copy was made with.
    chmodSync(copy, mode);
    writeFileSync(copy, content);
    renameSync(copy, path);
  } catch (error) {
    // The disk may be full, or the file a mount point. The copy may hold secrets, or serve as a lock.
    rmSync(copy);
    throw error;
  }
}
