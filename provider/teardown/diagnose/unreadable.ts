import type { Finding } from "../../contract/events";
import { findingAbout, kubectlOn, type Verdict } from "../../contract/verdict";
import { bodyOf } from "../../objects/bodies";
import { KIND, parseKindKey } from "../../objects/kinds";
import { resourceName, type ListFailure, type LiveObject, type ObjectRef } from "../../objects/object";
import { capitalized, listed } from "../../objects/text";
import { perWorld, type World } from "../../objects/world";
import { backendOutage } from "../../relations/admission/admission";
import { crdOf } from "../../relations/containment";
import { outageOf } from "../../relations/admission/webhooks";
import { backendAdvice } from "./admission";
import { failedRequest } from "./refused-writes";

export const deadApiServices: (world: World) => readonly LiveObject[] = perWorld((world) =>
  world.all(KIND.apiService).filter((one) => outageOf(one) !== undefined),
);

export function judgeApiService(world: World, apiService: LiveObject | ObjectRef): Verdict {
  const live = world.at(apiService);
  const service = bodyOf(live, KIND.apiService).spec?.service;
  const outage = backendOutage(world, service) ?? (live && outageOf(live));
  return {
    code: "api-service-down",
    cause: `APIService ${apiService.name} is not available${outage ? `: ${outage}` : ""}`,
    advice: [
      backendAdvice(world, service),
      kubectlOn("If the backend was uninstalled, delete the APIService:", "delete", apiService),
    ],
  };
}

/** Why a kind cannot be listed. */
export function judgeListFailure(world: World, listFailure: ListFailure): Verdict {
  const cause = capitalized(listFailure.reason);
  if (listFailure.cause.type === "forbidden") return { ...failedRequest("forbidden"), cause };
  const stale = listFailure.cause.type === "api-service" ? listFailure.cause.name : undefined;
  const apiService =
    deadApiServices(world).find((one) => bodyOf(one, KIND.apiService).spec?.group === listFailure.group) ??
    (stale === undefined ? undefined : { ...parseKindKey(KIND.apiService), name: stale });
  if (apiService !== undefined) return judgeApiService(world, apiService);

  const crd =
    listFailure.kind === undefined ? undefined : crdOf(world, { group: listFailure.group, kind: listFailure.kind });
  const service = bodyOf(crd, KIND.crd).spec?.conversion?.webhook?.clientConfig?.service;
  const outage = backendOutage(world, service);
  const isNamed = listFailure.cause.type === "conversion-webhook";
  // The API server's cache of a kind that it cannot convert never gets past initializing.
  if (!isNamed && outage === undefined && !(crd && listFailure.cause.type === "initializing")) {
    return { ...failedRequest("failed"), code: "unreadable", cause };
  }
  const state = outage ? `has no backend: ${outage}` : `${isNamed ? "" : "probably "}does not answer`;
  return {
    code: "webhook-down",
    cause: `The conversion webhook of ${crd?.name ?? listFailure.kind} ${state}`,
    certainty: isNamed || outage ? "evidence" : "guess",
    notes: [cause],
    advice: [
      backendAdvice(world, service),
      ...(crd
        ? [
            kubectlOn(
              "If the backend is gone for good, set the conversion to strategy None. Objects are then served unconverted:",
              "patch",
              crd,
              "--type=merge",
              '--patch={"spec":{"conversion":{"strategy":"None","webhook":null}}}',
            ),
          ]
        : []),
    ],
  };
}

/** What could not be listed, as a role would name it. */
export function unlistedName(world: World, { group, kind = "" }: ListFailure): string {
  const served = world.kindOf({ group, kind });
  return served ? resourceName(served) : `API group ${group}`;
}

export function unreadableText({ group, kind }: ListFailure): string {
  return kind === undefined ? `objects of API group ${group}` : `${kind} objects`;
}

/** For a kind that a teardown answers for but cannot list. `subject` is what cannot go until that kind is known. */
export function unreadableFinding(world: World, listFailure: ListFailure, subject?: ObjectRef): Finding {
  const verdict = judgeListFailure(world, listFailure);
  const unknown = `${unreadableText(listFailure)} cannot be read`;
  if (subject !== undefined) return findingAbout([subject], `cannot go while ${unknown}`, verdict);
  const note = `${capitalized(unknown)}, so nothing shows that they are gone.`;
  return findingAbout([], "", { ...verdict, notes: [...(verdict.notes ?? []), note] });
}

/** One finding for each list that failed. A role that lacks several rights is one cause, and gets one finding. */
export function unreadableFindings(
  world: World,
  failed: readonly { listFailure: ListFailure; subject?: ObjectRef }[],
): Finding[] {
  const forbidden = failed.filter(({ listFailure }) => listFailure.cause.type === "forbidden");
  const findingOf = ({ listFailure, subject }: (typeof failed)[number]): Finding =>
    unreadableFinding(world, listFailure, subject);
  if (forbidden.length < 2) return failed.map(findingOf);
  const resources = forbidden.map(({ listFailure }) => unlistedName(world, listFailure));
  const all = forbidden.map(findingOf);
  const folded: Finding = {
    chain: all.find(({ chain }) => chain.length > 0)?.chain ?? [],
    objects: all.flatMap(({ objects }) => objects),
    code: "access-denied",
    cause: `These credentials may not list ${resources.length} kinds that the teardown must read: ${listed(resources)}`,
    certainty: "evidence",
    notes: [`${capitalized(forbidden[0]?.listFailure.reason ?? "")}.`, `All of them: ${resources.join(", ")}.`],
    advice: [{ text: "Use credentials that may list all of these, or have that right added to your role." }],
  };
  return [folded, ...failed.filter((one) => !forbidden.includes(one)).map(findingOf)];
}
