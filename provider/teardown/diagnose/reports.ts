// Reads what a controller has said about an object. Controllers follow few conventions, so any shape must be tolerated.
import { elapsed } from "../../contract/policy-text";
import { bodyOf } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { nodeOf } from "../../relations/workloads";

/** One Event, condition or status message. */
export interface Report {
  /** The Event's reason, the condition's type or the field's name. */
  label: string;
  /** A sentence that names the object and quotes the message. */
  text: string;
  message: string;
  tone: "failure" | "waiting" | "progress";
  /** When it was first said, if that is known. */
  at?: number;
}

/** What happened longer ago than this is no sign that anything is still moving. */
const RECENT_MS = 120_000;
const MAX_FROM_STATUS = 3;
const MAX_MESSAGE = 500;
const TONES: readonly Report["tone"][] = ["failure", "waiting", "progress"];
const BAD_WHEN_TRUE = /Fail|Error|Degraded|Stalled|Blocked/;
const BAD_WHEN_FALSE = /Ready|Available|Synced|Healthy|Reconciled|Succeeded/;
const ABOUT_DELETION = /delet|terminat|finaliz|drain|clean|uninstall|destroy|deprovision/i;
const FAILING = /fail|error|cannot|can't|could not|unable|denied|forbidden|refus|not found|not exist|timed? ?out/i;
const WAITING = /wait|block|pending|in.?use|still|being used|depend|referenc|remain|until|paus|suspend/i;

type Fields = Readonly<Record<string, unknown>>;

const fieldsOf = (value: unknown): Fields => (typeof value === "object" && value !== null ? (value as Fields) : {});
const textOf = (value: unknown): string => (typeof value === "string" ? value : "");
const timeOf = (value: unknown): number | undefined => Date.parse(textOf(value)) || undefined;

/** What the object's Events and status say, failures first. */
export function reportsOn(object: LiveObject, status: unknown, events: readonly LiveObject[], now: number): Report[] {
  const byTone = (a: Report, b: Report): number => TONES.indexOf(a.tone) - TONES.indexOf(b.tone);
  const { conditions } = fieldsOf(status);
  const inStatus = [
    ...(Array.isArray(conditions) ? conditions : []).flatMap((one) => conditionReport(object, fieldsOf(one))),
    ...messageReports(object, fieldsOf(status)),
  ];
  // The status is current, whereas an Event that has stopped repeating may be about trouble that is over.
  const current = complaintIn(inStatus) ? events.filter((event) => isRecent(lastSeen(event), now)) : events;
  return [...eventReports(object, current), ...inStatus.sort(byTone).slice(0, MAX_FROM_STATUS)].sort(byTone);
}

/** When the object began to go. A volume begins when its claim is gone. */
export function deletionStart(object: LiveObject): number | undefined {
  const { phase, lastPhaseTransitionTime } = bodyOf(object, KIND.volume).status ?? {};
  const releasedAt = phase === "Released" || phase === "Failed" ? timeOf(lastPhaseTransitionTime) : undefined;
  if (object.deletedAt === undefined) return releasedAt;
  // A pod's deletionTimestamp is the end of its grace period.
  const grace = Number(fieldsOf(bodyOf(object, KIND.pod).spec).terminationGracePeriodSeconds ?? 0);
  return Math.min(object.deletedAt - grace * 1000, releasedAt ?? Infinity);
}

export function isRecent(time: number | undefined, now: number): boolean {
  return time !== undefined && now - time < RECENT_MS;
}

/** Such as `14m`. Seconds are left out once they no longer matter. */
export function timeSince(time: number, now: number): string {
  const seconds = Math.max(0, Math.floor((now - time) / 1000));
  return elapsed(seconds < 600 ? seconds : seconds - (seconds % 60));
}

/** The report that says what stands in the way, if one does. */
export function complaintIn(reports: readonly Report[]): Report | undefined {
  return reports.find(({ tone }) => tone !== "progress");
}

/** Whether the controller has taken a new step lately, and complains of nothing. */
export function isMoving(reports: readonly Report[], now: number): boolean {
  return complaintIn(reports) === undefined && reports.some(({ at }) => isRecent(at, now));
}

export function soundsLikeWaiting({ label, message }: Report): boolean {
  return WAITING.test(`${label} ${message}`);
}

function toneOf(words: string): Report["tone"] {
  return FAILING.test(words) ? "failure" : WAITING.test(words) ? "waiting" : "progress";
}

function eventReports(object: LiveObject, events: readonly LiveObject[]): Report[] {
  const start = deletionStart(object);
  const isCured = (event: LiveObject): boolean =>
    bodyOf(event, KIND.event).reason === "FailedScheduling" && nodeOf(object) !== undefined;
  // Trouble that the object had while it lived says nothing about its deletion.
  const recent = events.filter((event) => lastSeen(event) >= (start ?? 0) && !isCured(event));
  return (start === undefined ? ["Warning"] : ["Warning", "Normal"]).flatMap((type): Report[] => {
    const event = recent.findLast((one) => bodyOf(one, KIND.event).type === type);
    const { reason = "", message = "" } = bodyOf(event, KIND.event);
    if (event === undefined || reason + message === "") return [];
    const text = `${nameOf(object)}'s latest ${type} Event is ${quoted(reason, message)}`;
    const tone = type === "Warning" ? "failure" : toneOf(`${reason} ${message}`);
    // An Event that only repeats itself keeps its creation time, so it does not count as a new step. Timestamps are whole
    // seconds, so one from the very second of the deletion may be about the object's life.
    const isStep = event.createdAt > (start ?? 0) || ABOUT_DELETION.test(`${reason} ${message}`);
    return [{ label: reason, text, message, tone, at: isStep ? event.createdAt : undefined }];
  });
}

export function lastSeen(event: LiveObject): number {
  const { lastTimestamp, series } = fieldsOf(event.body);
  return Math.max(event.createdAt, timeOf(fieldsOf(series).lastObservedTime ?? lastTimestamp) ?? 0);
}

function conditionReport(object: LiveObject, condition: Fields): Report[] {
  const [type, reason, message] = [textOf(condition.type), textOf(condition.reason), textOf(condition.message)];
  const status =
    typeof condition.status === "boolean" ? (condition.status ? "True" : "False") : textOf(condition.status);
  // Some controllers write no status field: the condition is true for as long as it is listed.
  const isTrue = status === "" || status === "True";
  const isBad = BAD_WHEN_TRUE.test(type) ? isTrue : BAD_WHEN_FALSE.test(type) && !isTrue;
  const isAboutDeletion = !BAD_WHEN_TRUE.test(type) && ABOUT_DELETION.test(`${type} ${reason}`);
  if (reason + message === "" || !(isBad || isAboutDeletion || status === "")) return [];
  const said = toneOf(`${isTrue ? type : ""} ${reason} ${message}`);
  // Ready=False with reason Deleting is what a healthy deletion looks like.
  const tone = isBad && !isAboutDeletion ? "failure" : said;
  const changedAt = timeOf(condition.lastTransitionTime) ?? 0;
  const text = `${nameOf(object)}'s status has ${quoted(status ? `${type}=${status}` : type, message || reason)}`;
  return [
    { label: type, text, message, tone, at: changedAt >= (deletionStart(object) ?? Infinity) ? changedAt : undefined },
  ];
}

/** Controllers without conditions use fields such as `status.error.message` or `status.failureMessage`. */
function messageReports(object: LiveObject, status: Fields): Report[] {
  return Object.entries(status).flatMap(([label, value]): Report[] => {
    const first: unknown = Array.isArray(value) ? value[0] : value;
    const message = textOf(first) || textOf(fieldsOf(first).message);
    if (message === "" || timeOf(/^\d{4}-/.test(message) && message)) return [];
    const isError = /error|failure/i.test(label);
    const tone = isError ? "failure" : toneOf(message);
    if (!isError && (tone === "progress" || !/message|reason|description/i.test(label))) return [];
    return [{ label, text: `${nameOf(object)}'s status has ${quoted(label, message)}`, message, tone }];
  });
}

function quoted(label: string, message: string): string {
  const shown = message.length > MAX_MESSAGE ? `${message.slice(0, MAX_MESSAGE)}…` : message;
  return [label, shown].filter((part) => part !== "").join(": ");
}
