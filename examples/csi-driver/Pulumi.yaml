name: csi-driver
description: A CSI driver that outlives a StatefulSet's disks
runtime: nodejs
