name: teardown-demo
description: A CSI driver, an operator and their users, destroyed with nothing left behind. Run it with `npm run demo`
runtime: nodejs
main: examples/demo/
