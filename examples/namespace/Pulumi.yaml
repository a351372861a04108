name: namespace
description: A namespace that is drained before it is deleted
runtime: nodejs
