name: operator
description: An operator that outlives its custom resources
runtime: nodejs
