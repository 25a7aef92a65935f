# An EKS cluster with a managed node group. It uses the roles that `slackwater iam --eks` makes.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: eks-demo
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSManagedCluster
    name: eks-demo
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: AWSManagedControlPlane
    name: eks-demo
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedCluster
metadata:
  name: eks-demo
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata:
  name: eks-demo
spec:
  eksClusterName: eks-demo
  region: ${AWS_REGION:=eu-west-1}
  version: ${KUBERNETES_VERSION:=v1.34.0}
  sshKeyName: ""
  network:
    vpc:
      availabilityZoneUsageLimit: 2
  accessConfig:
    authenticationMode: api
  logging: {apiServer: true, audit: true, authenticator: true, controllerManager: false, scheduler: false}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: eks-demo-workers
spec:
  clusterName: eks-demo
  replicas: 2
  template:
    spec:
      clusterName: eks-demo
      version: ${KUBERNETES_VERSION:=v1.34.0}
      bootstrap:
        dataSecretName: ""
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSManagedMachinePool
        name: eks-demo-workers
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedMachinePool
metadata:
  name: eks-demo-workers
spec:
  eksNodegroupName: workers
  amiType: AL2023_x86_64_STANDARD
  instanceType: m6i.large
  scaling: {minSize: 1, maxSize: 4}
