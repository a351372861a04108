/** How reads are spaced while the teardown waits. */
export const POLLING = {
  /** Most deletions finish at once, so the first pause is short. Each later one is half as long again. */
  firstPauseMs: 100,
  longestPauseMs: 2000,
  /** Watch events that come in a burst are read together. */
  leastGapMs: 50,
  /** With the next figure, this keeps a long wait under two requests a second, however many a read takes. */
  pausePerRequestMs: 700,
  rescanPerKindMs: 2000,
  /** A watch that ends at once is not opened again any sooner. */
  reopenWatchMs: 10_000,
  /** Progress is reported this often, even while a read is slow. */
  progressMs: 1000,
} as const;

/** How long an obstacle must last before the teardown gives up. */
export const PATIENCE = {
  /** Someone else, such as Pulumi or a controller, may be about to delete an object that we refuse to. */
  refusalMs: 15_000,
  /** A new role or CRD takes a moment to show. */
  forbiddenListMs: 1000,
  /** This is long enough for an aggregated API or a conversion webhook to restart. */
  failedListMs: 10_000,
  /** This is long enough for a CSI node plugin's pod to restart. */
  missingDriverMs: 10_000,
  /** A driver that is still registered on its node may only have no pod that we can see. */
  registeredDriverMs: 20_000,
  /** After this long with no movement, or a third of the timeout, an order that rests on a guess gives way. */
  standstillMs: 30_000,
  /** The last scan after the timeout, and then the reads that explain it, may each take this long. */
  overtimeMs: 5000,
} as const;

/** How a write that did not succeed is tried again. */
export const RETRY = {
  pauseMs: 2000,
  /** A server error may be an outage of etcd, which takes longer to pass than other failures. */
  serverErrorMs: 60_000,
  otherFailureMs: 15_000,
  /** The garbage collector has other rights than we do, and may delete a child that we are denied. */
  deniedChildMs: 5000,
  /** A webhook that protects an object in use lifts its denial shortly after the user is gone. */
  denialLiftsMs: 5000,
  /** While other objects are still going, a denied write is tried this often even if none has gone. */
  deniedPauseMs: 15_000,
} as const;

/** For how long gates delay a deletion. */
export const DELAY = {
  /** The API does not show when a driver that attaches nothing has unstaged a volume. */
  unstagingMs: 10_000,
  /** A claim that is being provisioned is looked at again after this long. */
  provisioningMs: 15_000,
  /** A claim that has been pending for this long will not bind. */
  hopelessClaimMs: 30 * 60_000,
  /** The API cuts a deletionTimestamp down to whole seconds, so a release waits one more. */
  timestampRoundingMs: 1000,
} as const;

/** The admission policy that blocks creation in a whole cluster. */
export const BLOCK = {
  /** It must last until the rest of a destroy has deleted the cluster. */
  afterDeadlineMs: 2 * 3_600_000,
  /** It expires after a month, whatever the timeout. */
  longestMs: 30 * 24 * 3_600_000,
  inForceMs: 10_000,
  /** A run that has failed tries for this long to remove it. */
  liftingMs: 5000,
  /** Where there can be no policy, nothing may come back for this long. */
  quietMs: 10_000,
} as const;
