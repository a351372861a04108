import { clusterRow } from "./cluster-row";
import { commandRow, helmRow, kubectlRow, scaleRow, setRow } from "./removal-rows";
import type { Row } from "./row";
import { updateRow } from "./update-row";
import { crowdRow, guardRow, idleRow, wakeRow } from "./waiting-rows";

/** In running order. One that runs `aside` takes minutes, and comes before rows with a long set-up. */
export const ROWS: Record<string, { run: Row; aside?: boolean; slowPeer?: boolean }> = {
  guard: { run: guardRow },
  wake: { run: wakeRow },
  command: { run: commandRow },
  idle: { run: idleRow, aside: true },
  kubectl: { run: kubectlRow, aside: true, slowPeer: true },
  set: { run: setRow },
  update: { run: updateRow(1000) },
  helm: { run: helmRow, aside: true, slowPeer: true },
  scale: { run: scaleRow },
  crowd: { run: crowdRow },
  cluster: { run: clusterRow },
};
