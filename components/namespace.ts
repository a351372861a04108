import * as pulumi from "@pulumi/pulumi";
import { TeardownComponent } from "./component";
import type { OwningArgs } from "./owning";
import { outputOf, owningInputs } from "./owning";
import { peek } from "./sdk/internals";

type Texts = Record<string, string>;

/** What a `Namespace` is created with. */
export interface NamespaceMetadataArgs {
  /** A new name replaces the namespace. Kubernetes' own namespaces are refused. */
  name: pulumi.Input<string>;
  /**
   * The namespace's labels.
   * @default none
   */
  labels?: pulumi.Input<Record<string, pulumi.Input<string>>>;
  /**
   * The namespace's annotations.
   * @default none
   */
  annotations?: pulumi.Input<Record<string, pulumi.Input<string>>>;
}

/** The arguments of a `Namespace`. */
export interface NamespaceArgs extends OwningArgs {
  /** The namespace's name, labels and annotations. */
  metadata: pulumi.Input<NamespaceMetadataArgs>;
}

/** A `Namespace`'s metadata, as the program gave it. */
export interface NamespaceMetadata {
  /** Known in every preview in which the input is. */
  name: string;
  /** Empty in a preview that does not know them all. */
  labels: Record<string, string>;
  /** Empty in a preview that does not know them all. */
  annotations: Record<string, string>;
}

/** Creates a namespace. Its delete drains the contents in order while the namespace is Active, and then deletes it. */
export class Namespace extends TeardownComponent {
  /** Whatever uses it depends on the namespace. */
  readonly metadata: pulumi.Output<NamespaceMetadata>;
  /** It is apart from `metadata`, which it would make unknown in a preview. */
  readonly uid: pulumi.Output<string>;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - The namespace, and what a destroy may do.
   * @param opts - List in `dependsOn` the controllers outside the namespace that its contents need.
   */
  constructor(name: string, args: NamespaceArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Namespace", name, args, opts);
    const resource = this.declareResource("Namespace", args, { properties: { ...owningInputs(opts), uid: undefined } });
    // An unknown name would plan to replace all that is inside. The URN is always known, and carries the dependency.
    const given = pulumi.output(args?.metadata);
    this.metadata = pulumi
      .all([given.name, emptyIfUnknown(given.labels), emptyIfUnknown(given.annotations), resource.urn])
      .apply(([name, labels, annotations]) => ({ name, labels, annotations }));
    this.uid = outputOf(resource, "uid");
    this.registerOutputs();
  }
}

function emptyIfUnknown(input: pulumi.Input<Texts | undefined>): pulumi.Output<Texts> {
  const texts = pulumi.output(input);
  const known = pulumi.output(peek(texts).isKnown).apply((isKnown) => (isKnown ? texts : undefined));
  return pulumi.output(known).apply((value) => value ?? {});
}
