name: python-example
description: A CSI driver and a StatefulSet, in Python
runtime:
  name: python
plugins:
  providers:
    - name: kubernetes-teardown
      path: node_modules/.bin
