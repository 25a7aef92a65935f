# A cluster and its machines without a management cluster: `apply` launches them, and `destroy` removes them first.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: solo
spec:
  region: ${AWS_REGION:=eu-west-1}
  sshKeyName: ""
  network:
    vpc:
      availabilityZoneUsageLimit: 1
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: solo-control-0
  labels:
    cluster.x-k8s.io/control-plane: ""
spec:
  clusterName: solo
  version: ${KUBERNETES_VERSION:=v1.34.0}
  bootstrap:
    dataSecretName: solo-control
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSMachine
    name: solo-control-0
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  name: solo-control-0
spec:
  instanceType: m6i.large
  iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
  rootVolume: {size: 40, type: gp3, encrypted: true}
  instanceMetadataOptions: {httpTokens: required}
---
apiVersion: v1
kind: Secret
metadata:
  name: solo-control
stringData:
  value: |
    #cloud-config
    runcmd:
      - kubeadm init
