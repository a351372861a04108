name: platform
description: An operator and its users as one set, in an inferred order
runtime: nodejs
