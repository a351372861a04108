name: Bug report
description: A wrong deletion, a leak, a hang, a needless refusal or an unclear message
body:
  - type: dropdown
    id: sort
    attributes:
      label: What went wrong?
      options:
        - It deleted something that it should not have
        - It reported success, and something was left
        - It hung, or timed out
        - It refused for no good reason
        - A message was wrong or unclear
        - Something else
    validations:
      required: true
  - type: textarea
    id: steps
    attributes:
      label: What did you run, and what did you expect?
      description: Include the guard's line or the command, and all that it printed.
    validations:
      required: true
  - type: textarea
    id: recording
    attributes:
      label: A recording of the cluster
      description: >-
        Run `npx k8s-teardown record cluster.json` and attach the file. It lets us repeat the plan without your cluster.
        It holds names, labels, images and addresses, but no Secret or ConfigMap data and no credentials.
        Look it over before you attach it.
  - type: input
    id: versions
    attributes:
      label: Versions
      description: This package, Pulumi, Kubernetes, and the platform, such as EKS or k3s.
    validations:
      required: true
