name: eks
description: An EKS cluster that is destroyed with no disk, load balancer or Karpenter node left behind
runtime: nodejs
