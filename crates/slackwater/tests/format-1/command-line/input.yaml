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
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: nlb
spec:
  additionalTags:
    team: payments
  bastion:
    enabled: true
  controlPlaneLoadBalancer:
    additionalListeners:
    - port: 22623
      protocol: TCP
    loadBalancerType: nlb
  network:
    vpc:
      availabilityZoneUsageLimit: 2
      ipv6: {}
  region: us-east-2
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: nlb
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: nlb
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: nlb
    cluster.x-k8s.io/control-plane: ""
  name: nlb-control
spec:
  additionalTags:
    tier: control
  iamInstanceProfile: control-plane
  instanceMetadataOptions:
    httpTokens: required
  instanceType: m6i.large
  rootVolume:
    encrypted: true
    size: 40
    type: gp3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: nlb
    cluster.x-k8s.io/control-plane: ""
  name: nlb-control
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: nlb
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: nlb-control
  version: v1.34.0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: nlb
  name: nlb-worker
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
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: nlb
  name: nlb-worker
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: nlb
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: nlb-worker
  version: v1.34.0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: classic
spec:
  network:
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
  region: us-east-2
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: classic
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: classic
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: classic
    cluster.x-k8s.io/control-plane: ""
  name: classic-control
spec:
  cloudInit:
    insecureSkipSecretsManager: true
  instanceType: m6i.large
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: classic
    cluster.x-k8s.io/control-plane: ""
  name: classic-control
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: classic
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: classic-control
  version: v1.34.0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: borrowed
spec:
  additionalTags:
    team: guests
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    scheme: internal
  network:
    subnets:
    - id: subnet-9647e1c8cd5ec54ce
    - id: subnet-476fa146eebd7e375
    vpc:
      id: vpc-e395e610fd89cd967
  region: us-east-2
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: borrowed
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: borrowed
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: borrowed
    cluster.x-k8s.io/control-plane: ""
  name: borrowed-control
spec:
  additionalSecurityGroups:
  - filters:
    - name: group-name
      values:
      - default
  instanceType: m6i.large
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: borrowed
    cluster.x-k8s.io/control-plane: ""
  name: borrowed-control
spec:
  bootstrap:
    dataSecretName: cloud-init
  clusterName: borrowed
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: borrowed-control
  version: v1.34.0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: ignition-with-a-long-name
spec:
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
  network:
    vpc:
      availabilityZoneUsageLimit: 1
  region: us-east-2
  s3Bucket:
    controlPlaneIAMInstanceProfile: control-plane
    name: pinned-command-line
    nodesIAMInstanceProfiles:
    - nodes
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ignition-with-a-long-name
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: ignition-with-a-long-name
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: ignition-with-a-long-name
    cluster.x-k8s.io/control-plane: ""
  name: ignition-with-a-long-name-control
spec:
  ignition:
    version: "3.4"
  imageLookupBaseOS: flatcar-stable
  instanceType: m6i.large
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: ignition-with-a-long-name
    cluster.x-k8s.io/control-plane: ""
  name: ignition-with-a-long-name-control
spec:
  bootstrap:
    dataSecretName: ignition
  clusterName: ignition-with-a-long-name
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: ignition-with-a-long-name-control
  version: v1.34.0
