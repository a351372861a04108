name: eks
description: An EKS cluster that is destroyed with no disk or load balancer left behind
runtime: nodejs
