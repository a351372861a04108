// Nothing here looks for secrets. A text is left out unless it is known to be something else, such as an object's name.
import type { RawObject } from "../cluster/decode";
import { isRecord } from "../objects/unknown-values";
import { isKind } from "../objects/bodies";
import { isCustom, KIND } from "../objects/kinds";
import type { LiveObject, OwnerRef } from "../objects/object";
import { DOMAIN } from "../objects/own-marks";
import type { World } from "../objects/world";
import { webhooksOf } from "../relations/admission/webhooks";
import { cloudIdOf } from "../relations/cloud-ids";
import { servicesAddressedIn } from "../relations/network/addresses";

const REDACTED = "[redacted]";

const anyOf = (patterns: string): RegExp => new RegExp(`^(${patterns.trim().split(/\s+/).join("|")})$`);

/** The fields of Kubernetes' own kinds that hold a name, an address or one of a few fixed values. */
const PLAIN_FIELD = anyOf(`
  name \\w+Name namespace kind uid apiGroups? group plural resources resourceNames verbs operations scope key operator
  values type status phase \\w+Policy whenDeleted validationActions finalizers holderIdentity image driver provisioner
  attacher controller loadBalancerClass clusterIP ip host hostname server targetPortal \\w+Handle providerID storage`);
const LABEL_MAP = anyOf("labels matchLabels selector nodeSelector");
/** Anyone may choose the keys in these maps, so a key says nothing about its value. */
const FREE_FORM_MAP = anyOf("annotations parameters volumeAttributes options");
/** No rule reads these. */
const UNREAD_FIELD = anyOf(`
  schema additionalPrinterColumns \\w+Probe lifecycle securityContext affinity tolerations images
  nodeInfo terminationMessage\\w+ volumeMounts lastState topologySpreadConstraints`);
const MESSAGE_FIELD = /message|error|reason|description/i;
/** In any kind, these hold a reference to an object, even to one that is gone. */
const REFERENCE_FIELD = anyOf("name namespace (?!user)\\w+(Name|Namespace) [\\w./-]*secret-name(space)?");
/** The annotations, fields, flags and variables whose values a rule reads. A flag's or variable's name follows a `=`. */
const SETTING = anyOf(`
  argocd\\.argoproj\\.io/(tracking-id|sync-options|hook) config\\.kubernetes\\.io/depends-on [\\w.-]+/[\\w-]*(machine|hostname)
  ([\\w.]+\\.)?kubernetes\\.io/(ingress\\.class|migrated-to|provisioned-by|storage-provisioner|storage-class) meta\\.helm\\.sh/.+
  hostnames syncOptions entries\\.id =-[a-z.-]*-(class|service-account) =--?(sources?|cloud-provider|nodes|policy|interval)
  =\\w*DNS_(POLICY|INTERVAL)`);
/** A password may happen to be an object's name or a common word. */
const CREDENTIAL_FIELD = /(pass(word|wd|phrase)?|pwd?|token|credentials?|key|pin)$|(^|[-_.])secret$/i;

const FIELD_NAME = /^[a-z][a-zA-Z]*\d{0,2}[a-zA-Z]*$/;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;
const FLAG = /^(--[a-z][a-z.-]*|-[a-z-]*(?:-class|source))(?:=([^]*))?$/;
const KUBELET_PLUGIN = /[/\\]kubelet[/\\](plugins_registry|(csi-)?plugins[/\\][\w.-]+)/;

/** The values of switches that rules read, and the words by which they tell a failure from a wait. */
const COMMON_WORDS = new Set(
  `true false yes no on off always never enabled disabled none ignore warn keep orphan detach retain foreground
  background pre post install upgrade rollback hook predelete postdelete prune mirror waitfortermination namespaces
  running succeeded ready available synced healthy reconciled degraded stalled protection protected prevent attributes
  delete deleted deleting deletion terminate terminated terminating termination finalize finalizer finalizers finalizing
  drain draining clean cleaning cleanup uninstall uninstalling destroy destroying deprovision fail failed failing failure
  error errors cannot can could unable denied forbidden refused not found exist exists timed out timeout wait waiting
  block blocked blocking pending in use used still being depends dependency dependent referenced remain remains
  remaining until pause paused suspend suspended a an and are as at be because been by does for from has have is it its
  of or that the this to was were when while with access admission api attached call calling connection content context
  create deadline exceeded get invalid list missing patch permission remove request resource resources server some
  endpoints locked quota secret unauthorized unavailable unknown update user volume webhook`.split(/\s+/),
);

/** Where a value stands. `isPlain` says that Kubernetes defines the field. */
interface Place {
  object: LiveObject;
  cloudId?: string;
  field: string;
  isPlain: boolean;
  isStatus: boolean;
}

/** Cuts a cluster's objects down to the parts that a rule reads and that cannot be a secret. */
export class Redactor {
  /** What a recording shows anyway, in lower case. */
  private readonly names = new Set<string>();

  constructor(private readonly world: World) {
    const add = (...names: string[]): void => names.forEach((name) => this.names.add(name.toLowerCase()));
    for (const { group, kind, plural } of world.kinds) add(group, kind, plural);
    for (const object of world.objects.filter((one) => !isKind(one, KIND.event))) {
      add(object.name, object.uid, object.namespace ?? "", ...object.finalizers);
      for (const manager of object.managers) add(manager, ...manager.split("-"));
      add(...namesDefinedBy(object), ...webhooksOf(object).flatMap(({ name }) => name ?? []));
    }
  }

  redact(object: LiveObject): RawObject {
    const { name, namespace, uid, generation, createdAt, deletedAt, labels, finalizers, owners } = object;
    const isPlain = !isCustom(object) || /^(snapshot\.storage|gateway\.networking)\.k8s\.io$/.test(object.group);
    const place = { object, cloudId: cloudIdOf(object), field: "", isPlain, isStatus: isKind(object, KIND.event) };
    const annotations = Object.entries(object.annotations).map(([field, value]) => {
      const isOurs = field.startsWith(`${DOMAIN}/`);
      const kept = isOurs ? value : this.text(value, { ...place, field, isPlain: false, isStatus: false });
      return [field, kept ?? REDACTED] as const;
    });
    const metadata = {
      name,
      namespace,
      uid,
      generation,
      creationTimestamp: timestampOf(createdAt),
      deletionTimestamp: timestampOf(deletedAt),
      labels: unlessEmpty(labels),
      annotations: unlessEmpty(Object.fromEntries(annotations)),
      finalizers: unlessEmpty([...finalizers]),
      ownerReferences: unlessEmpty(owners.map((owner) => this.ownerReferenceOf(owner))),
      managedFields: unlessEmpty(object.managedFields?.map(outlineOf) ?? []),
    };
    const body = { ...object.body, apiVersion: undefined, kind: undefined, metadata: undefined };
    return { metadata, ...(this.value(body, place) as object) };
  }

  private ownerReferenceOf({ group, ...owner }: OwnerRef): Omit<OwnerRef, "group"> & { apiVersion: string } {
    const version = this.world.kindOf({ group, kind: owner.kind })?.version ?? "v1";
    return { apiVersion: group === "" ? version : `${group}/${version}`, ...owner };
  }

  /** Undefined if nothing of it is kept. */
  private value(value: unknown, place: Place): unknown {
    const { field, isPlain } = place;
    if (typeof value === "string") return this.text(value, place);
    if (typeof value === "number") return isPlain || this.text(`${value}`, place) ? value : undefined;
    if (Array.isArray(value)) {
      if (isPlain && (field === "command" || field === "args")) return this.words(value.map(String), place);
      const items = value.map((item) => this.value(item, place)).filter((item) => item !== undefined);
      return isPlain ? items : unlessEmpty(items);
    }
    if (!isRecord(value)) return value ?? undefined;
    if (isPlain && LABEL_MAP.test(field) && Object.values(value).every((one) => typeof one === "string")) return value;
    const entries = Object.entries(value).flatMap(([key, inner]) => {
      if (isPlain && UNREAD_FIELD.test(key)) return [];
      if (!isPlain && isCustom(place.object) && !FIELD_NAME.test(key) && !this.isPublic(key)) return [];
      const kept = this.value(inner, {
        ...place,
        field: fieldOf(key, value, field),
        isPlain: isPlain && !FREE_FORM_MAP.test(key) && (key !== "value" || field === "addresses"),
        isStatus: place.isStatus || (field === "" && key === "status"),
      });
      const isAddress = isPlain && (field === "hostPath" || field === "addresses");
      return isAddress || kept !== undefined ? [[key, isAddress ? inner : kept] as const] : [];
    });
    // An empty map can be a switch. One that has only lost its entries is dropped, with a key that may be a secret.
    const isEmptied = entries.length === 0 && Object.keys(value).length > 0 && !/^(|kubeConfig)$/.test(field);
    return isEmptied && !isPlain ? undefined : Object.fromEntries(entries);
  }

  /** Each word keeps its position, since a flag's value may be the next word. */
  private words(words: readonly string[], place: Place): string[] {
    return words.map((word, index) => {
      if (index === 0 && place.field === "command" && /^[\w./-]+$/.test(word)) return word;
      const [, flag, given] = FLAG.exec(word) ?? [];
      const field = `=${flag ?? (/^-[^=]*$/.test(words[index - 1] ?? "") ? words[index - 1] : "")}`;
      const keep = (text: string): string => this.text(text, { ...place, field, isPlain: false }) ?? REDACTED;
      if (flag !== undefined) return given === undefined ? flag : `${flag}=${keep(given)}`;
      if (word.startsWith("-")) return `-${REDACTED}`;
      const program = /^\/.*(\/[^/]+)$/.exec(word)?.[1];
      return program && this.isPublic(program) ? program : keep(word);
    });
  }

  private text(text: string, { object, cloudId, field, isPlain, isStatus }: Place): string | undefined {
    if (isPlain && PLAIN_FIELD.test(field)) return text;
    if (CREDENTIAL_FIELD.test(field)) return undefined;
    if (text === "" || TIMESTAMP.test(text) || text === cloudId || this.isPublic(text)) return text;
    if (SETTING.test(field) && /^[\w\s.:/,=*-]+$/.test(text)) return text;
    if (REFERENCE_FIELD.test(field) && /^[a-z\d][a-z\d.-]*$/.test(text)) return text;
    const isEnumerated = field === "kind" || (isStatus && /^(type|reason|phase)$/.test(field));
    if (isEnumerated && /^[A-Z][A-Za-z]+$/.test(text)) return text;
    if (MESSAGE_FIELD.test(field) && (isStatus || isPlain)) return this.message(text);
    if (/^https?:\/\/kubernetes\.default\.svc[a-z.]*(:443)?\/?$/.test(text)) return text;
    const services = servicesAddressedIn(this.world, text, { field, namespace: object.namespace });
    const parts = [
      ...services.map(({ name, namespace }) => `//${name}.${namespace}.svc`),
      ...(KUBELET_PLUGIN.exec(text)?.slice(0, 1) ?? []),
      ...text.split(",").filter((item) => /^[^=]+=/.test(item) && this.isPublic(item)),
    ];
    // That another server is named at all shows that a GitOps parent manages another cluster.
    return parts.length > 0 || field === "server" ? [REDACTED, ...parts].join() : undefined;
  }

  /** A controller may quote anything in a message, so each word is judged alone. */
  message(text: string): string {
    const words = text
      .split(/\s+/)
      .map((word) => (this.isPublic(word.replace(/^["'([]+|["')\].,:;]+$/g, "")) ? word : "…"));
    return words.filter((word, index) => word !== "…" || words[index - 1] !== "…").join(" ");
  }

  /** Whether the text is made of nothing but names, common words and small numbers, with separators between them. */
  private isPublic(text: string): boolean {
    const isWord = (word: string): boolean => COMMON_WORDS.has(word) || /^-?\d{0,3}$/.test(word);
    const isKnown = (part: string): boolean =>
      this.names.has(part) || isWord(part) || part.split(/[-.]/).every((word) => COMMON_WORDS.has(word));
    const lower = text.toLowerCase();
    const parts = lower.split(/[\s,:/=_]+/);
    const isOnlyNumbers = parts.length > 1 && !/[a-z]/.test(lower);
    return /\w/.test(text) && (this.names.has(lower) || (!isOnlyNumbers && parts.every(isKnown)));
  }
}

/** What a value is judged by. In a pair such as a variable or an attribute, that is the name that the pair gives it. */
function fieldOf(key: string, parent: Record<string, unknown>, parentField: string): string {
  const name = parent.name ?? parent.key;
  if (key === "value" && typeof name === "string") return `=${name}`;
  if (key === "key" && "value" in parent) return "attribute";
  return parentField === "entries" ? `entries.${key}` : key;
}

/** Arguments and parameters name classes, controllers, drivers and pools that need not exist as objects. */
function namesDefinedBy({ body = {} }: LiveObject): string[] {
  const { spec, provisioner } = body as { spec?: Record<string, unknown>; provisioner?: unknown };
  const fields = ["name", "ingressClassName", "gatewayClassName", "loadBalancerClass", "controller", "controllerName"];
  return [
    provisioner,
    isRecord(spec?.csi) ? spec.csi.driver : undefined,
    ...fields.map((field) => spec?.[field]),
  ].filter((name) => typeof name === "string");
}

/** A manager's entry without the names of the fields inside, which can be a Secret's keys. */
function outlineOf({ manager, subresource, fieldsV1 = {} }: NonNullable<LiveObject["managedFields"]>[number]): object {
  const finalizers = (fieldsV1 as { "f:metadata"?: { "f:finalizers"?: object } })["f:metadata"]?.["f:finalizers"];
  const outline = Object.keys(fieldsV1).map(
    (key) => [key, key === "f:metadata" ? { "f:finalizers": finalizers } : {}] as const,
  );
  return { manager, subresource, fieldsV1: Object.fromEntries(outline) };
}

function timestampOf(time: number | undefined): string | undefined {
  return time ? new Date(time).toISOString() : undefined;
}

function unlessEmpty<Value extends object>(value: Value): Value | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}
