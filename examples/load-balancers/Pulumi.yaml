name: load-balancers
description: A controller that outlives its load balancers
runtime: nodejs
