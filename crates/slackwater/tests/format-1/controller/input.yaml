apiVersion: v1
kind: Secret
metadata:
  name: cloud-init
stringData:
  value: |
    #cloud-config
    runcmd: [echo dummy]
---
apiVersion: v1
kind: Secret
metadata:
  name: ignition
stringData:
  format: ignition
  value: "{\"ignition\": {\"version\": \"3.4.0\"}}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 1
  name: borrowed
  namespace: pinned
  uid: ee266482-1ada-4ef4-8c5a-40607337bbd5
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: borrowed
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  observedGeneration: 1
  phase: Provisioning
  workers: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 1
  name: classic
  namespace: pinned
  uid: 0c5e941c-17fc-4a45-a9b3-5a3f9ff766ce
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: classic
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  observedGeneration: 1
  phase: Provisioning
  workers: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 1
  name: ignition-with-a-long-name
  namespace: pinned
  uid: 9d312526-d4aa-4b68-bbef-61d9b3140fdd
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: ignition-with-a-long-name
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  observedGeneration: 1
  phase: Provisioning
  workers: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:25Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 1
  name: nlb
  namespace: pinned
  uid: af197707-297d-4594-acd9-5ba474fa2e9e
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: nlb
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  observedGeneration: 1
  phase: Provisioning
  workers:
    desiredReplicas: 1
    replicas: 1
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: borrowed
  name: borrowed
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: borrowed
    uid: ee266482-1ada-4ef4-8c5a-40607337bbd5
  uid: f07399f5-7ea8-49a7-b4f6-f32e9be81a26
spec:
  additionalTags:
    team: guests
  bastion:
    allowedCIDRBlocks:
    - 0.0.0.0/0
    - "::/0"
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    scheme: internal
  identityRef:
    kind: AWSClusterControllerIdentity
    name: default
  network:
    cni:
      cniIngressRules:
      - description: bgp (calico)
        fromPort: 179
        protocol: tcp
        toPort: 179
      - description: IP-in-IP (calico)
        fromPort: -1
        protocol: "4"
        toPort: 65535
    subnets:
    - id: subnet-9647e1c8cd5ec54ce
    - id: subnet-476fa146eebd7e375
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 3
      id: vpc-e395e610fd89cd967
      subnetSchema: PreferPrivate
  region: us-east-2
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: classic
  name: classic
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: classic
    uid: 0c5e941c-17fc-4a45-a9b3-5a3f9ff766ce
  uid: 38933d32-8046-49f0-9c79-279d2015e6ca
spec:
  bastion:
    allowedCIDRBlocks:
    - 0.0.0.0/0
    - "::/0"
  controlPlaneLoadBalancer:
    loadBalancerType: classic
    scheme: internet-facing
  identityRef:
    kind: AWSClusterControllerIdentity
    name: default
  network:
    cni:
      cniIngressRules:
      - description: bgp (calico)
        fromPort: 179
        protocol: tcp
        toPort: 179
      - description: IP-in-IP (calico)
        fromPort: -1
        protocol: "4"
        toPort: 65535
    subnets:
    - availabilityZone: us-east-2a
      cidrBlock: 10.0.0.0/24
      id: classic-public
      isPublic: true
    - availabilityZone: us-east-2a
      cidrBlock: 10.0.1.0/24
      id: classic-private
    - availabilityZone: us-east-2-wl1-wlz-1
      cidrBlock: 10.0.2.0/24
      id: classic-wave
      isPublic: true
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 3
      subnetSchema: PreferPrivate
  region: us-east-2
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: ignition-with-a-long-name
  name: ignition-with-a-long-name
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: ignition-with-a-long-name
    uid: 9d312526-d4aa-4b68-bbef-61d9b3140fdd
  uid: 38921271-2f96-45e4-b88b-3cf29f3f4d58
spec:
  bastion:
    allowedCIDRBlocks:
    - 0.0.0.0/0
    - "::/0"
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    scheme: internet-facing
  identityRef:
    kind: AWSClusterControllerIdentity
    name: default
  network:
    cni:
      cniIngressRules:
      - description: bgp (calico)
        fromPort: 179
        protocol: tcp
        toPort: 179
      - description: IP-in-IP (calico)
        fromPort: -1
        protocol: "4"
        toPort: 65535
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 1
      subnetSchema: PreferPrivate
  region: us-east-2
  s3Bucket:
    controlPlaneIAMInstanceProfile: control-plane
    name: pinned-controller
    nodesIAMInstanceProfiles:
    - nodes
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  creationTimestamp: "2026-12-27T11:50:25Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: nlb
  name: nlb
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: nlb
    uid: af197707-297d-4594-acd9-5ba474fa2e9e
  uid: 07f91a93-2e7b-4a55-b7ac-7cccea65bef1
spec:
  additionalTags:
    team: payments
  bastion:
    allowedCIDRBlocks:
    - 0.0.0.0/0
    - "::/0"
    enabled: true
  controlPlaneLoadBalancer:
    additionalListeners:
    - port: 22623
      protocol: TCP
    loadBalancerType: nlb
    scheme: internet-facing
  identityRef:
    kind: AWSClusterControllerIdentity
    name: default
  network:
    cni:
      cniIngressRules:
      - description: bgp (calico)
        fromPort: 179
        protocol: tcp
        toPort: 179
      - description: IP-in-IP (calico)
        fromPort: -1
        protocol: "4"
        toPort: 65535
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 2
      ipv6: {}
      subnetSchema: PreferPrivate
  region: us-east-2
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: borrowed
    cluster.x-k8s.io/control-plane: ""
  name: borrowed-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: borrowed
    uid: ee266482-1ada-4ef4-8c5a-40607337bbd5
  uid: acb2081f-046e-4918-aa56-e20784cacf63
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: borrowed
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: borrowed-control
  version: v1.34.0
status:
  lastUpdated: "2026-12-27T11:50:28Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: classic
    cluster.x-k8s.io/control-plane: ""
  name: classic-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: classic
    uid: 0c5e941c-17fc-4a45-a9b3-5a3f9ff766ce
  uid: 9f7ddaa9-b81b-4b3d-9106-96e3c1d78c4b
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: classic
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: classic-control
  version: v1.34.0
status:
  lastUpdated: "2026-12-27T11:50:28Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: ignition-with-a-long-name
    cluster.x-k8s.io/control-plane: ""
  name: ignition-with-a-long-name-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: ignition-with-a-long-name
    uid: 9d312526-d4aa-4b68-bbef-61d9b3140fdd
  uid: bc646527-0180-4590-985d-75b242871a17
spec:
  bootstrap:
    dataSecretName: ignition
  clusterName: ignition-with-a-long-name
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: ignition-with-a-long-name-control
  version: v1.34.0
status:
  lastUpdated: "2026-12-27T11:50:29Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: nlb
    cluster.x-k8s.io/control-plane: ""
  name: nlb-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: nlb
    uid: af197707-297d-4594-acd9-5ba474fa2e9e
  uid: f9677d28-fb7f-4a71-8165-876323d845e3
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: nlb
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: nlb-control
  version: v1.34.0
status:
  lastUpdated: "2026-12-27T11:50:28Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: nlb
  name: nlb-worker
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: nlb
    uid: af197707-297d-4594-acd9-5ba474fa2e9e
  uid: fd9da06e-f625-48fc-a7ca-0f986f9e71a3
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: nlb
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: nlb-worker
  version: v1.34.0
status:
  lastUpdated: "2026-12-27T11:50:28Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: borrowed
    cluster.x-k8s.io/control-plane: ""
  name: borrowed-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: borrowed-control
    uid: acb2081f-046e-4918-aa56-e20784cacf63
  uid: 3ca6aaa0-f73b-4113-9d0e-48036071c5b5
spec:
  additionalSecurityGroups:
  - filters:
    - name: group-name
      values:
      - default
  cloudInit:
    secureSecretsBackend: secrets-manager
  hostAffinity: default
  instanceType: m6i.large
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: classic
    cluster.x-k8s.io/control-plane: ""
  name: classic-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: classic-control
    uid: 9f7ddaa9-b81b-4b3d-9106-96e3c1d78c4b
  uid: b3acf86a-7c26-4c74-a641-a6cc312fb3db
spec:
  cloudInit:
    insecureSkipSecretsManager: true
  hostAffinity: default
  instanceType: m6i.large
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: ignition-with-a-long-name
    cluster.x-k8s.io/control-plane: ""
  name: ignition-with-a-long-name-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: ignition-with-a-long-name-control
    uid: bc646527-0180-4590-985d-75b242871a17
  uid: 0d96ea01-74f5-4aeb-b0ad-cd954c5830bf
spec:
  hostAffinity: default
  ignition:
    storageType: ClusterObjectStore
    version: "3.4"
  imageLookupBaseOS: flatcar-stable
  instanceType: m6i.large
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: nlb
    cluster.x-k8s.io/control-plane: ""
  name: nlb-control
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: nlb-control
    uid: f9677d28-fb7f-4a71-8165-876323d845e3
  uid: c097e71b-147d-4f65-a6da-9cb1bbe85f0d
spec:
  additionalTags:
    tier: control
  cloudInit:
    secureSecretsBackend: secrets-manager
  hostAffinity: default
  iamInstanceProfile: control-plane
  instanceMetadataOptions:
    httpEndpoint: enabled
    httpProtocolIpv6: disabled
    httpPutResponseHopLimit: 1
    httpTokens: required
    instanceMetadataTags: disabled
  instanceType: m6i.large
  rootVolume:
    encrypted: true
    size: 40
    type: gp3
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: nlb
  name: nlb-worker
  namespace: pinned
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: nlb-worker
    uid: fd9da06e-f625-48fc-a7ca-0f986f9e71a3
  uid: 76022725-0b5e-4aa4-b38f-5b14cc250819
spec:
  cloudInit:
    secureSecretsBackend: ssm-parameter-store
  dynamicHostAllocation: {}
  elasticIpPool:
    publicIpv4Pool: ipv4pool-ec2-large
    publicIpv4PoolFallbackOrder: none
  hostAffinity: host
  instanceType: m6i.large
  publicIP: true
  tenancy: host
