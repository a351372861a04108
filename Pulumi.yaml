name: teardown-demo
description: A cluster with a CSI driver and an operator, destroyed with nothing left behind. Run it with `npm run demo`
runtime: nodejs
main: examples/demo/
