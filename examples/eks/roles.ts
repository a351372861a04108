import * as aws from "@pulumi/aws";
import type * as pulumi from "@pulumi/pulumi";

export interface Role {
  name: pulumi.Output<string>;
  arn: pulumi.Output<string>;
  /** What uses the role refers only to its ARN, so these must be put in a `dependsOn`. */
  attachments: pulumi.Resource[];
}

export function role(name: string, service: string, policyArns: pulumi.Input<string>[]): Role {
  const assumeRolePolicy = JSON.stringify({
    Version: "2012-10-17",
    Statement: [{ Effect: "Allow", Principal: { Service: service }, Action: ["sts:AssumeRole", "sts:TagSession"] }],
  });
  const made = new aws.iam.Role(name, { assumeRolePolicy });
  const attachments = policyArns.map(
    (policyArn, index) => new aws.iam.RolePolicyAttachment(`${name}-${index}`, { role: made.name, policyArn }),
  );
  return { name: made.name, arn: made.arn, attachments };
}

/** Gives a service account in kube-system a role. */
export function podIdentity(
  serviceAccount: string,
  cluster: aws.eks.Cluster,
  policyArn: pulumi.Input<string>,
): aws.eks.PodIdentityAssociation {
  const { arn, attachments } = role(serviceAccount, "pods.eks.amazonaws.com", [policyArn]);
  return new aws.eks.PodIdentityAssociation(
    serviceAccount,
    { clusterName: cluster.name, namespace: "kube-system", serviceAccount, roleArn: arn },
    { dependsOn: attachments },
  );
}
