import { Bench, type Measurement } from "./bench";
import { COMMAND, FLOOR, helm, kubectl, NEW_PROCESS_FLOOR, type Contender } from "./contenders";
import { target, type Row } from "./row";
import { STANDARD_SIZE, Workload } from "./workload";

/** Installs the workload, and returns it with the function that times its removal. */
async function prepare(bench: Bench, contender: Contender, size = STANDARD_SIZE) {
  const { name, ours } = contender;
  const label = { name: size === STANDARD_SIZE ? name : `${name}, ${size.toLocaleString("en")} objects`, ours };
  const workload = await Workload.of(bench, size);
  const run = await contender.install(bench, workload);
  await workload.settled();
  const remove = async (): Promise<Measurement> => {
    const measurement = await (run
      ? bench.measureProcess(label, run)
      : bench.measure(label, () => workload.removeByRawRequests()));
    await workload.verifyRemoved(ours === true || contender === FLOOR);
    return measurement;
  };
  return { workload, remove };
}

export const race = (bench: Bench, contender: Contender, size?: number) => async () =>
  (await prepare(bench, contender, size)).remove();

/**
 * Runs a peer that mostly waits on a rate limit beside the next rows' set-up, as a user of its own. Those rows time
 * nothing until its objects are gone.
 */
function raceAside(bench: Bench, contender: Contender, user: string): Promise<Measurement> {
  const failed = new AbortController();
  const prepared = Bench.on(bench.rig, bench.settings, user).then((own) => prepare(own, contender));
  bench.holdTimingFor(prepared.then(({ workload }) => workload.emptied(failed.signal)));
  const removal = prepared.then(({ remove }) => remove());
  removal.catch(() => failed.abort());
  return removal;
}

export const kubectlRow: Row = async (bench) => {
  const races = ["background", "foreground"].map((cascade) => raceAside(bench, kubectl(cascade), `kubectl-${cascade}`));
  return { measurements: await Promise.all(races), targets: [] };
};

export const helmRow: Row = async (bench) => {
  return { measurements: [await race(bench, helm("foreground"))()], targets: [] };
};

export const commandRow: Row = async (bench) => {
  const contenders = [COMMAND, FLOOR, NEW_PROCESS_FLOOR, helm("background")];
  const measurements = await bench.medians(...contenders.map((one) => race(bench, one)));
  const [ours, floor, , helmDefault] = measurements;
  const targets = [
    ...target("`delete -f`: time over Helm's default uninstall", ours.seconds / helmDefault.seconds, "<=", 0.5),
    ...target("`delete -f`: time over the floor", ours.seconds / floor.seconds, "<=", 1.5),
  ];
  return { measurements, targets };
};

export const scaleRow: Row = async (bench, earlier) => {
  const large = await race(bench, COMMAND, 10_000)();
  const [small] = earlier.command?.measurements ?? (await bench.medians(race(bench, COMMAND)));
  const targets = [
    ...target("10,000 objects: time over that of 1,000", large.seconds / small.seconds, "<=", 12),
    ...target("10,000 objects: peak MB", large.peakMegabytes, "<=", 300),
  ];
  return { measurements: [large], targets };
};
