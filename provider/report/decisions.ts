// A refusal that asks for consent lists the decisions and not the objects, so that its size does not grow with the cluster's.
import type { Decision, Finding } from "../contract/events";
import { distinct } from "../objects/collections";
import { nameOf, qualifiedName } from "../objects/object";
import { capped, listed } from "../objects/text";
import { plain } from "./plain-text";
import { counted, groupsOf } from "./words";

const MAX_GROUPS = 5;
const GIB = 2 ** 30;

type Asked = Finding & { decision: Decision };

/** How the reader gives an answer: as a flag of the command, or as an argument of a component. */
const ANSWERS = {
  flags: {
    volumes: (consent: string) => `--volumes ${consent}`,
    external: (consent: string) => `--external GROUP=${consent}`,
  },
  arguments: {
    volumes: (consent: string) => `volumes: "${consent}"`,
    external: (consent: string) => `externalKinds: { "GROUP": "${consent}" }`,
  },
};

type Answers = typeof ANSWERS.flags;

/** The lines of each decision: what it is about, and then the answers. Findings that ask for none are passed over. */
export function decisionParagraphs(findings: readonly Finding[], answerWith: keyof typeof ANSWERS): string[][] {
  const answers = ANSWERS[answerWith];
  const asked = findings.filter((finding): finding is Asked => finding.decision !== undefined);
  const external = asked.filter(({ decision }) => decision.policy === "external");
  return [
    ...asked.filter(({ decision }) => decision.policy === "volumes").map((one) => dataLines(one, answers)),
    ...(external.length > 0 ? [externalLines(external, answers)] : []),
  ].map((lines) => lines.map(plain));
}

function dataLines({ objects, cause, decision: { bytes, choices } }: Asked, { volumes }: Answers): string[] {
  const areClaims = objects.every(({ kind }) => kind === "PersistentVolumeClaim");
  const subject = `${counted(objects.length, areClaims ? "claim" : "object")} ${objects.length === 1 ? "holds" : "hold"}`;
  const size = bytes ? `${Number((bytes / GIB).toPrecision(3))} GiB of data` : "data";
  const names = listed(objects.map(areClaims ? qualifiedName : nameOf), 1);
  if (!choices.includes("keep"))
    return [
      `${subject} ${size}: ${names}. ${cause}.`,
      `The only way on is ${volumes("delete")}, which destroys that data.`,
    ];
  return [
    `${subject} ${size} that would go on billing: ${names}.`,
    `Keep the data with ${volumes("keep")}, or destroy it with ${volumes("delete")}.`,
  ];
}

function externalLines(findings: readonly Asked[], { external }: Answers): string[] {
  const count = findings.reduce((sum, { objects }) => sum + objects.length, 0);
  const width = Math.max(...findings.slice(0, MAX_GROUPS + 1).map(({ decision }) => decision.key?.length ?? 0));
  const rows = findings.map((one) => `${(one.decision.key ?? "").padEnd(width)}  ${groupText(one)}`);
  const choices = distinct(findings.flatMap(({ decision }) => decision.choices));
  return [
    `${counted(count, "object")} may hold something outside the cluster.`,
    ...capped(rows, MAX_GROUPS),
    `Answer for each group with ${choices.map(external).join(" or ")}.`,
  ];
}

function groupText({ objects, cause, decision: { id, removes, choices } }: Asked): string {
  const kinds = groupsOf(objects, ({ kind }) => kind).map((like) => counted(like.length, like[0].kind));
  const example = id ?? objects.map(qualifiedName)[0];
  const meaning = removes ? `. Deleting removes ${removes}` : id ? "" : " (unknown finalizer)";
  const only = `. ${cause}. The only answer is ${choices.join()}`;
  return `${listed(kinds, 2)}${objects.length > 1 ? ", such as" : ":"} ${example}${choices.length === 1 ? only : meaning}`;
}
