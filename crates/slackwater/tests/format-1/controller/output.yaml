apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterControllerIdentity
metadata:
  creationTimestamp: "2026-12-27T11:50:30Z"
  generation: 1
  name: default
  uid: 19d6aa7b-ce70-45d8-bdd7-db0acdeb116e
spec:
  allowedNamespaces: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: borrowed
  namespace: pinned
  uid: ee266482-1ada-4ef4-8c5a-40607337bbd5
spec:
  controlPlaneEndpoint:
    host: pinned-borrowed-apiserver-63786ba5c99c032d.elb.us-east-2.amazonaws.com
    port: 6443
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: borrowed
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  failureDomains:
  - controlPlane: true
    name: us-east-2a
  initialization:
    infrastructureProvisioned: true
  observedGeneration: 2
  phase: Provisioned
  workers: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: classic
  namespace: pinned
  uid: 0c5e941c-17fc-4a45-a9b3-5a3f9ff766ce
spec:
  controlPlaneEndpoint:
    host: classic-apiserver.us-east-1.elb.amazonaws.com
    port: 6443
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: classic
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  failureDomains:
  - controlPlane: true
    name: us-east-2a
  initialization:
    infrastructureProvisioned: true
  observedGeneration: 2
  phase: Provisioned
  workers: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: ignition-with-a-long-name
  namespace: pinned
  uid: 9d312526-d4aa-4b68-bbef-61d9b3140fdd
spec:
  controlPlaneEndpoint:
    host: z21gef2n210dgig360tgxu434bfk-k8s-93bb65a3157c2204.elb.us-east-2.amazonaws.com
    port: 6443
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: ignition-with-a-long-name
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  failureDomains:
  - controlPlane: true
    name: us-east-2a
  initialization:
    infrastructureProvisioned: true
  observedGeneration: 2
  phase: Provisioned
  workers: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-27T11:50:25Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: nlb
  namespace: pinned
  uid: af197707-297d-4594-acd9-5ba474fa2e9e
spec:
  controlPlaneEndpoint:
    host: pinned-nlb-apiserver-6d3ce32fc4c1b37e.elb.us-east-2.amazonaws.com
    port: 6443
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: nlb
status:
  controlPlane:
    desiredReplicas: 1
    replicas: 1
  failureDomains:
  - controlPlane: true
    name: us-east-2a
  - controlPlane: true
    name: us-east-2b
  initialization:
    infrastructureProvisioned: true
  observedGeneration: 2
  phase: Provisioned
  workers:
    desiredReplicas: 1
    replicas: 1
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  annotations:
    slackwater/applied-tags: "{\"borrowed\":{\"subnet-476fa146eebd7e375\":[\"kubernetes.io/role/internal-elb\",\"team\"],\"subnet-9647e1c8cd5ec54ce\":[\"kubernetes.io/role/elb\",\"team\"]},\"common\":[\"team\"]}"
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awscluster.infrastructure.cluster.x-k8s.io
  generation: 2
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
  controlPlaneEndpoint:
    host: pinned-borrowed-apiserver-63786ba5c99c032d.elb.us-east-2.amazonaws.com
    port: 6443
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
    - availabilityZone: us-east-2a
      cidrBlock: 10.9.0.0/24
      id: subnet-9647e1c8cd5ec54ce
      isPublic: true
      natGatewayId: nat-2293fc93dcc47c958
      resourceID: subnet-9647e1c8cd5ec54ce
      routeTableId: rtb-5a2412815de4302c5
      zoneType: availability-zone
    - availabilityZone: us-east-2a
      cidrBlock: 10.9.1.0/24
      id: subnet-476fa146eebd7e375
      isPublic: false
      resourceID: subnet-476fa146eebd7e375
      routeTableId: rtb-4f5d13651aa78ed19
      zoneType: availability-zone
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 3
      cidrBlock: 10.9.0.0/16
      id: vpc-e395e610fd89cd967
      subnetSchema: PreferPrivate
      tags:
        Name: theirs
  region: us-east-2
status:
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: CarrierGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: ClusterSecurityGroupsReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: EgressOnlyInternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: LoadBalancerReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: NatGatewaysReady
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalCredentialRetrieved
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalUsageAllowed
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: RouteTablesReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: S3BucketCreated
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SecondaryCidrsReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcEndpointsReadyCondition
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcReady
  failureDomains:
    us-east-2a:
      controlPlane: true
  initialization:
    provisioned: true
  networkStatus:
    apiServerElb:
      arn: >-
        arn:aws:elasticloadbalancing:us-east-2:444455556666:loadbalancer/app/pinned-borrowed-apiserver/63786ba5c99c032d
      availabilityZones:
      - us-east-2a
      dnsName: pinned-borrowed-apiserver-63786ba5c99c032d.elb.us-east-2.amazonaws.com
      elbAttributes:
        access_logs.s3.bucket: ""
        access_logs.s3.prefix: ""
        deletion_protection.enabled: "false"
        load_balancing.cross_zone.enabled: "false"
      elbListeners:
      - port: 6443
        protocol: TCP
        targetGroup:
          ipType: ipv4
          name: apiserver-target-i42cf
          port: 6443
          protocol: TCP
          targetGroupHealthCheck:
            intervalSeconds: 10
            port: "6443"
            protocol: TCP
            thresholdCount: 5
            timeoutSeconds: 5
            unhealthyThresholdCount: 3
          vpcId: vpc-e395e610fd89cd967
      loadBalancerIPAddressType: ipv4
      loadBalancerType: nlb
      name: pinned-borrowed-apiserver
      scheme: internal
      securityGroupIds:
      - sg-26778dd104623641e
      subnetIds:
      - subnet-476fa146eebd7e375
      tags:
        Name: pinned-borrowed-apiserver
        sigs.k8s.io/cluster-api-provider-aws/cluster/borrowed: owned
        sigs.k8s.io/cluster-api-provider-aws/role: apiserver
        team: guests
    natGatewaysIPs:
    - "127.22.228.150"
    securityGroups:
      apiserver-lb:
        id: sg-26778dd104623641e
        ingressRule:
        - cidrBlocks:
          - 0.0.0.0/0
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        - cidrBlocks:
          - 10.9.0.0/16
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        name: borrowed-apiserver-lb
        tags:
          Name: borrowed-apiserver-lb
          sigs.k8s.io/cluster-api-provider-aws/cluster/borrowed: owned
          sigs.k8s.io/cluster-api-provider-aws/role: apiserver-lb
          team: guests
      controlplane:
        id: sg-7f80126cf95283a1f
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-289ff14f7f94d702d
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 0
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-289ff14f7f94d702d
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 179
        - description: etcd
          fromPort: 2379
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 2379
        - description: etcd peer
          fromPort: 2380
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 2380
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-26778dd104623641e
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-289ff14f7f94d702d
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 6443
        name: borrowed-controlplane
        tags:
          Name: borrowed-controlplane
          sigs.k8s.io/cluster-api-provider-aws/cluster/borrowed: owned
          sigs.k8s.io/cluster-api-provider-aws/role: controlplane
          team: guests
      lb:
        id: sg-ab4cbf4c734d95e66
        ingressRule:
        - cidrBlocks:
          - 10.9.0.0/16
          description: Allow NLB traffic to the control plane instances.
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        name: borrowed-lb
        tags:
          Name: borrowed-lb
          kubernetes.io/cluster/borrowed: owned
          sigs.k8s.io/cluster-api-provider-aws/cluster/borrowed: owned
          sigs.k8s.io/cluster-api-provider-aws/role: lb
          team: guests
      node:
        id: sg-289ff14f7f94d702d
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-289ff14f7f94d702d
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 0
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-289ff14f7f94d702d
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 179
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-289ff14f7f94d702d
          toPort: 10250
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-7f80126cf95283a1f
          toPort: 10250
        - cidrBlocks:
          - 0.0.0.0/0
          description: Node Port Services
          fromPort: 30000
          protocol: tcp
          toPort: 32767
        name: borrowed-node
        tags:
          Name: borrowed-node
          sigs.k8s.io/cluster-api-provider-aws/cluster/borrowed: owned
          sigs.k8s.io/cluster-api-provider-aws/role: node
          team: guests
  ready: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  annotations:
    slackwater/applied-tags: "{}"
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awscluster.infrastructure.cluster.x-k8s.io
  generation: 2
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
  controlPlaneEndpoint:
    host: classic-apiserver.us-east-1.elb.amazonaws.com
    port: 6443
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
      natGatewayId: nat-df24c9e65fbae57b1
      resourceID: subnet-5cab72f020f003a0e
      routeTableId: rtb-0a6cbf94519a2ecff
      tags:
        Name: classic-public
      zoneType: availability-zone
    - availabilityZone: us-east-2a
      cidrBlock: 10.0.1.0/24
      id: classic-private
      isPublic: false
      resourceID: subnet-f15bef1be04a0f3f9
      routeTableId: rtb-929a1fa4ef229d833
      tags:
        Name: classic-private
      zoneType: availability-zone
    - availabilityZone: us-east-2-wl1-wlz-1
      cidrBlock: 10.0.2.0/24
      id: classic-wave
      isPublic: true
      parentZoneName: us-east-2a
      resourceID: subnet-a919c040aeb2bf9b9
      routeTableId: rtb-119a005bf61d42d9c
      tags:
        Name: classic-wave
      zoneType: wavelength-zone
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 3
      carrierGatewayId: cagw-d08e6d25a620c59e7
      cidrBlock: 10.0.0.0/16
      id: vpc-8462b7486780a3582
      internetGatewayId: igw-afb8a6672bf2dea00
      subnetSchema: PreferPrivate
      tags:
        Name: classic-vpc
        sigs.k8s.io/cluster-api-provider-aws/cluster/classic: owned
        sigs.k8s.io/cluster-api-provider-aws/role: common
  region: us-east-2
status:
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: CarrierGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: ClusterSecurityGroupsReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: EgressOnlyInternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: LoadBalancerReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: NatGatewaysReady
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalCredentialRetrieved
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalUsageAllowed
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: RouteTablesReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: S3BucketCreated
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SecondaryCidrsReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcEndpointsReadyCondition
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcReady
  failureDomains:
    us-east-2a:
      controlPlane: true
  initialization:
    provisioned: true
  networkStatus:
    apiServerElb:
      attributes:
        idleTimeout: 600000000000
      availabilityZones:
      - us-east-2a
      dnsName: classic-apiserver.us-east-1.elb.amazonaws.com
      healthChecks:
        healthyThreshold: 5
        interval: 10000000000
        target: TCP:6443
        timeout: 5000000000
        unhealthyThreshold: 3
      listeners:
      - instancePort: 6443
        instanceProtocol: TCP
        port: 6443
        protocol: TCP
      loadBalancerIPAddressType: ipv4
      loadBalancerType: classic
      name: classic-apiserver
      scheme: internet-facing
      securityGroupIds:
      - sg-8528413f126514494
      subnetIds:
      - subnet-5cab72f020f003a0e
      tags:
        Name: classic-apiserver
        sigs.k8s.io/cluster-api-provider-aws/cluster/classic: owned
        sigs.k8s.io/cluster-api-provider-aws/role: apiserver
    natGatewaysIPs:
    - "127.115.209.232"
    securityGroups:
      apiserver-lb:
        id: sg-8528413f126514494
        ingressRule:
        - cidrBlocks:
          - 0.0.0.0/0
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        - cidrBlocks:
          - 127.115.209.232/32
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        name: classic-apiserver-lb
        tags:
          Name: classic-apiserver-lb
          sigs.k8s.io/cluster-api-provider-aws/cluster/classic: owned
          sigs.k8s.io/cluster-api-provider-aws/role: apiserver-lb
      controlplane:
        id: sg-fc55d662524d97a33
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-42c80e7747e6bd766
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 0
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-42c80e7747e6bd766
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 179
        - description: etcd
          fromPort: 2379
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 2379
        - description: etcd peer
          fromPort: 2380
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 2380
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-42c80e7747e6bd766
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-8528413f126514494
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 6443
        name: classic-controlplane
        tags:
          Name: classic-controlplane
          sigs.k8s.io/cluster-api-provider-aws/cluster/classic: owned
          sigs.k8s.io/cluster-api-provider-aws/role: controlplane
      lb:
        id: sg-eb3b472b25b644fb0
        name: classic-lb
        tags:
          Name: classic-lb
          kubernetes.io/cluster/classic: owned
          sigs.k8s.io/cluster-api-provider-aws/cluster/classic: owned
          sigs.k8s.io/cluster-api-provider-aws/role: lb
      node:
        id: sg-42c80e7747e6bd766
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-42c80e7747e6bd766
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 0
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-42c80e7747e6bd766
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 179
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-42c80e7747e6bd766
          toPort: 10250
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-fc55d662524d97a33
          toPort: 10250
        - cidrBlocks:
          - 0.0.0.0/0
          description: Node Port Services
          fromPort: 30000
          protocol: tcp
          toPort: 32767
        name: classic-node
        tags:
          Name: classic-node
          sigs.k8s.io/cluster-api-provider-aws/cluster/classic: owned
          sigs.k8s.io/cluster-api-provider-aws/role: node
  ready: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  annotations:
    slackwater/applied-tags: "{\"bucket\":{\"name\":\"pinned-controller\",\"settings\":\"8lblk67ocoa4z1ymr2csogzeasiw\"}}"
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awscluster.infrastructure.cluster.x-k8s.io
  generation: 2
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
  controlPlaneEndpoint:
    host: z21gef2n210dgig360tgxu434bfk-k8s-93bb65a3157c2204.elb.us-east-2.amazonaws.com
    port: 6443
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
    subnets:
    - availabilityZone: us-east-2a
      cidrBlock: 10.0.0.0/17
      id: ignition-with-a-long-name-subnet-public-us-east-2a
      isPublic: true
      natGatewayId: nat-ddad663f54727e024
      resourceID: subnet-ac96c9772b1cf4c62
      routeTableId: rtb-c73820eac0aacd839
      tags:
        Name: ignition-with-a-long-name-subnet-public-us-east-2a
      zoneType: availability-zone
    - availabilityZone: us-east-2a
      cidrBlock: 10.0.128.0/17
      id: ignition-with-a-long-name-subnet-private-us-east-2a
      isPublic: false
      resourceID: subnet-6ca23231c2f247645
      routeTableId: rtb-5085f61da6b4b7f76
      tags:
        Name: ignition-with-a-long-name-subnet-private-us-east-2a
      zoneType: availability-zone
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 1
      cidrBlock: 10.0.0.0/16
      id: vpc-eaf117967a073bbc1
      internetGatewayId: igw-acdfe85a7df7f4bb3
      subnetSchema: PreferPrivate
      tags:
        Name: ignition-with-a-long-name-vpc
        sigs.k8s.io/cluster-api-provider-aws/cluster/ignition-with-a-long-name: owned
        sigs.k8s.io/cluster-api-provider-aws/role: common
  region: us-east-2
  s3Bucket:
    controlPlaneIAMInstanceProfile: control-plane
    name: pinned-controller
    nodesIAMInstanceProfiles:
    - nodes
status:
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:36Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: CarrierGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:36Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: ClusterSecurityGroupsReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: EgressOnlyInternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:36Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: LoadBalancerReady
  - lastTransitionTime: "2026-12-27T11:50:36Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: NatGatewaysReady
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalCredentialRetrieved
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalUsageAllowed
  - lastTransitionTime: "2026-12-27T11:50:36Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: RouteTablesReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: S3BucketCreated
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SecondaryCidrsReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T11:50:36Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcEndpointsReadyCondition
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcReady
  failureDomains:
    us-east-2a:
      controlPlane: true
  initialization:
    provisioned: true
  networkStatus:
    apiServerElb:
      arn: >-
        arn:aws:elasticloadbalancing:us-east-2:444455556666:loadbalancer/app/z21gef2n210dgig360tgxu434bfk-k8s/93bb65a3157c2204
      availabilityZones:
      - us-east-2a
      dnsName: z21gef2n210dgig360tgxu434bfk-k8s-93bb65a3157c2204.elb.us-east-2.amazonaws.com
      elbAttributes:
        access_logs.s3.bucket: ""
        access_logs.s3.prefix: ""
        deletion_protection.enabled: "false"
        load_balancing.cross_zone.enabled: "false"
      elbListeners:
      - port: 6443
        protocol: TCP
        targetGroup:
          ipType: ipv4
          name: apiserver-target-0i2on
          port: 6443
          protocol: TCP
          targetGroupHealthCheck:
            intervalSeconds: 10
            port: "6443"
            protocol: TCP
            thresholdCount: 5
            timeoutSeconds: 5
            unhealthyThresholdCount: 3
          vpcId: vpc-eaf117967a073bbc1
      loadBalancerIPAddressType: ipv4
      loadBalancerType: nlb
      name: z21gef2n210dgig360tgxu434bfk-k8s
      scheme: internet-facing
      securityGroupIds:
      - sg-d236a5cb666d75a37
      subnetIds:
      - subnet-ac96c9772b1cf4c62
      tags:
        Name: z21gef2n210dgig360tgxu434bfk-k8s
        sigs.k8s.io/cluster-api-provider-aws/cluster/ignition-with-a-long-name: owned
        sigs.k8s.io/cluster-api-provider-aws/role: apiserver
    natGatewaysIPs:
    - "127.45.243.188"
    securityGroups:
      apiserver-lb:
        id: sg-d236a5cb666d75a37
        ingressRule:
        - cidrBlocks:
          - 0.0.0.0/0
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        - cidrBlocks:
          - 127.45.243.188/32
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        name: ignition-with-a-long-name-apiserver-lb
        tags:
          Name: ignition-with-a-long-name-apiserver-lb
          sigs.k8s.io/cluster-api-provider-aws/cluster/ignition-with-a-long-name: owned
          sigs.k8s.io/cluster-api-provider-aws/role: apiserver-lb
      controlplane:
        id: sg-d7dce8e5dacbf877a
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-4f175fd66fb8310a1
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 0
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-4f175fd66fb8310a1
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 179
        - description: etcd
          fromPort: 2379
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 2379
        - description: etcd peer
          fromPort: 2380
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 2380
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-4f175fd66fb8310a1
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d236a5cb666d75a37
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 6443
        name: ignition-with-a-long-name-controlplane
        tags:
          Name: ignition-with-a-long-name-controlplane
          sigs.k8s.io/cluster-api-provider-aws/cluster/ignition-with-a-long-name: owned
          sigs.k8s.io/cluster-api-provider-aws/role: controlplane
      lb:
        id: sg-11f0cac27c7f23ce9
        ingressRule:
        - cidrBlocks:
          - 10.0.0.0/16
          description: Allow NLB traffic to the control plane instances.
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        name: ignition-with-a-long-name-lb
        tags:
          Name: ignition-with-a-long-name-lb
          kubernetes.io/cluster/ignition-with-a-long-name: owned
          sigs.k8s.io/cluster-api-provider-aws/cluster/ignition-with-a-long-name: owned
          sigs.k8s.io/cluster-api-provider-aws/role: lb
      node:
        id: sg-4f175fd66fb8310a1
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-4f175fd66fb8310a1
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 0
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-4f175fd66fb8310a1
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 179
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-4f175fd66fb8310a1
          toPort: 10250
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d7dce8e5dacbf877a
          toPort: 10250
        - cidrBlocks:
          - 0.0.0.0/0
          description: Node Port Services
          fromPort: 30000
          protocol: tcp
          toPort: 32767
        name: ignition-with-a-long-name-node
        tags:
          Name: ignition-with-a-long-name-node
          sigs.k8s.io/cluster-api-provider-aws/cluster/ignition-with-a-long-name: owned
          sigs.k8s.io/cluster-api-provider-aws/role: node
  ready: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  annotations:
    slackwater/applied-tags: "{\"common\":[\"team\"]}"
  creationTimestamp: "2026-12-27T11:50:25Z"
  finalizers:
  - awscluster.infrastructure.cluster.x-k8s.io
  generation: 2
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
  controlPlaneEndpoint:
    host: pinned-nlb-apiserver-6d3ce32fc4c1b37e.elb.us-east-2.amazonaws.com
    port: 6443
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
    subnets:
    - availabilityZone: us-east-2a
      cidrBlock: 10.0.0.0/19
      id: nlb-subnet-public-us-east-2a
      ipv6CidrBlock: 2001:db8:0:4::/64
      isIpv6: true
      isPublic: true
      natGatewayId: nat-f00bdb20c42b74116
      resourceID: subnet-33c3b317cc6dec057
      routeTableId: rtb-236b77cd7ae6276a9
      tags:
        Name: nlb-subnet-public-us-east-2a
      zoneType: availability-zone
    - availabilityZone: us-east-2a
      cidrBlock: 10.0.64.0/18
      id: nlb-subnet-private-us-east-2a
      ipv6CidrBlock: 2001:db8:0:2::/64
      isIpv6: true
      isPublic: false
      resourceID: subnet-f56d9335f27c659d6
      routeTableId: rtb-ac2c98bba34e21e05
      tags:
        Name: nlb-subnet-private-us-east-2a
      zoneType: availability-zone
    - availabilityZone: us-east-2b
      cidrBlock: 10.0.32.0/19
      id: nlb-subnet-public-us-east-2b
      ipv6CidrBlock: 2001:db8:0:5::/64
      isIpv6: true
      isPublic: true
      natGatewayId: nat-1519c69cf7369c602
      resourceID: subnet-40545141d53f2a08d
      routeTableId: rtb-d961a158641cc55e9
      tags:
        Name: nlb-subnet-public-us-east-2b
      zoneType: availability-zone
    - availabilityZone: us-east-2b
      cidrBlock: 10.0.128.0/18
      id: nlb-subnet-private-us-east-2b
      ipv6CidrBlock: 2001:db8:0:3::/64
      isIpv6: true
      isPublic: false
      resourceID: subnet-66bb5ba9aec35b00c
      routeTableId: rtb-e27650ed69f444c89
      tags:
        Name: nlb-subnet-private-us-east-2b
      zoneType: availability-zone
    vpc:
      availabilityZoneSelection: Ordered
      availabilityZoneUsageLimit: 2
      cidrBlock: 10.0.0.0/16
      id: vpc-1d07fdb1433ef7418
      internetGatewayId: igw-082d2d2cb06cc0212
      ipv6:
        cidrBlock: 2001:db8::/56
        egressOnlyInternetGatewayId: eigw-19e80493b773a0e54
        poolId: Amazon
      subnetSchema: PreferPrivate
      tags:
        Name: nlb-vpc
        sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
        sigs.k8s.io/cluster-api-provider-aws/role: common
        team: payments
  region: us-east-2
status:
  bastion:
    addresses:
    - address: ip-10-0-0-4.us-east-2.compute.internal
      type: InternalDNS
    - address: "10.0.0.4"
      type: InternalIP
    - address: ip-54-214-250-61.ec2.internal
      type: ExternalDNS
    - address: "54.214.250.61"
      type: ExternalIP
    availabilityZone: us-east-2a
    id: i-2d2f578ab55ecff54
    imageId: ami-00000000000000005
    instanceState: running
    privateIp: "10.0.0.4"
    publicIp: "54.214.250.61"
    securityGroupIds:
    - sg-dc5ca6453614d08ee
    sshKeyName: default
    subnetId: subnet-33c3b317cc6dec057
    tags:
      Name: nlb-bastion
      sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
      sigs.k8s.io/cluster-api-provider-aws/role: bastion
      team: payments
    type: t3.micro
    volumeIDs:
    - vol-bfa526628e1087996
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: BastionHostReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: CarrierGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: ClusterSecurityGroupsReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: EgressOnlyInternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InternetGatewayReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: LoadBalancerReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: NatGatewaysReady
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalCredentialRetrieved
  - lastTransitionTime: "2026-12-27T11:50:31Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: PrincipalUsageAllowed
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: RouteTablesReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: S3BucketCreated
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SecondaryCidrsReady
  - lastTransitionTime: "2026-12-27T11:50:35Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcEndpointsReadyCondition
  - lastTransitionTime: "2026-12-27T11:50:33Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: VpcReady
  failureDomains:
    us-east-2a:
      controlPlane: true
    us-east-2b:
      controlPlane: true
  initialization:
    provisioned: true
  networkStatus:
    apiServerElb:
      arn: >-
        arn:aws:elasticloadbalancing:us-east-2:444455556666:loadbalancer/app/pinned-nlb-apiserver/6d3ce32fc4c1b37e
      availabilityZones:
      - us-east-2a
      - us-east-2b
      dnsName: pinned-nlb-apiserver-6d3ce32fc4c1b37e.elb.us-east-2.amazonaws.com
      elbAttributes:
        access_logs.s3.bucket: ""
        access_logs.s3.prefix: ""
        deletion_protection.enabled: "false"
        load_balancing.cross_zone.enabled: "false"
      elbListeners:
      - port: 6443
        protocol: TCP
        targetGroup:
          ipType: ipv6
          name: apiserver-target-m8tvw
          port: 6443
          protocol: TCP
          targetGroupHealthCheck:
            intervalSeconds: 10
            port: "6443"
            protocol: TCP
            thresholdCount: 5
            timeoutSeconds: 5
            unhealthyThresholdCount: 3
          vpcId: vpc-1d07fdb1433ef7418
      - port: 22623
        protocol: TCP
        targetGroup:
          ipType: ipv6
          name: additional-listener-lumae
          port: 22623
          protocol: TCP
          targetGroupHealthCheck:
            intervalSeconds: 10
            port: "22623"
            protocol: TCP
            thresholdCount: 5
            timeoutSeconds: 5
            unhealthyThresholdCount: 3
          vpcId: vpc-1d07fdb1433ef7418
      loadBalancerIPAddressType: dualstack
      loadBalancerType: nlb
      name: pinned-nlb-apiserver
      scheme: internet-facing
      securityGroupIds:
      - sg-c78563b052fa2dc65
      subnetIds:
      - subnet-33c3b317cc6dec057
      - subnet-40545141d53f2a08d
      tags:
        Name: pinned-nlb-apiserver
        sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
        sigs.k8s.io/cluster-api-provider-aws/role: apiserver
        team: payments
    natGatewaysIPs:
    - "127.64.31.57"
    - "127.104.141.78"
    securityGroups:
      apiserver-lb:
        id: sg-c78563b052fa2dc65
        ingressRule:
        - cidrBlocks:
          - 0.0.0.0/0
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        - cidrBlocks:
          - 127.64.31.57/32
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        - cidrBlocks:
          - 127.104.141.78/32
          description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        - description: Kubernetes API IPv6
          fromPort: 6443
          ipv6CidrBlocks:
          - "::/0"
          protocol: tcp
          toPort: 6443
        name: nlb-apiserver-lb
        tags:
          Name: nlb-apiserver-lb
          sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
          sigs.k8s.io/cluster-api-provider-aws/role: apiserver-lb
          team: payments
      bastion:
        id: sg-dc5ca6453614d08ee
        ingressRule:
        - cidrBlocks:
          - 0.0.0.0/0
          description: SSH
          fromPort: 22
          protocol: tcp
          toPort: 22
        - description: SSH
          fromPort: 22
          ipv6CidrBlocks:
          - "::/0"
          protocol: tcp
          toPort: 22
        name: nlb-bastion
        tags:
          Name: nlb-bastion
          sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
          sigs.k8s.io/cluster-api-provider-aws/role: bastion
          team: payments
      controlplane:
        id: sg-18d663c356177d54d
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-d362be1df6729c8ba
          toPort: 0
        - description: SSH
          fromPort: 22
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-dc5ca6453614d08ee
          toPort: 22
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d362be1df6729c8ba
          toPort: 179
        - description: etcd
          fromPort: 2379
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 2379
        - description: etcd peer
          fromPort: 2380
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 2380
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-c78563b052fa2dc65
          toPort: 6443
        - description: Kubernetes API
          fromPort: 6443
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d362be1df6729c8ba
          toPort: 6443
        name: nlb-controlplane
        tags:
          Name: nlb-controlplane
          sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
          sigs.k8s.io/cluster-api-provider-aws/role: controlplane
          team: payments
      lb:
        id: sg-aac5f0c9bc221e5eb
        ingressRule:
        - cidrBlocks:
          - 10.0.0.0/16
          description: Allow NLB traffic to the control plane instances.
          fromPort: 6443
          protocol: tcp
          toPort: 6443
        - description: Allow NLB traffic to the control plane instances.
          fromPort: 6443
          ipv6CidrBlocks:
          - 2001:db8::/56
          protocol: tcp
          toPort: 6443
        - cidrBlocks:
          - 10.0.0.0/16
          description: Allow NLB traffic to the control plane instances on port 22623.
          fromPort: 22623
          protocol: tcp
          toPort: 22623
        - description: Allow NLB traffic to the control plane instances on port 22623.
          fromPort: 22623
          ipv6CidrBlocks:
          - 2001:db8::/56
          protocol: tcp
          toPort: 22623
        name: nlb-lb
        tags:
          Name: nlb-lb
          kubernetes.io/cluster/nlb: owned
          sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
          sigs.k8s.io/cluster-api-provider-aws/role: lb
          team: payments
      node:
        id: sg-d362be1df6729c8ba
        ingressRule:
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 0
        - description: IP-in-IP (calico)
          fromPort: 0
          protocol: "4"
          sourceSecurityGroupIds:
          - sg-d362be1df6729c8ba
          toPort: 0
        - description: SSH
          fromPort: 22
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-dc5ca6453614d08ee
          toPort: 22
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 179
        - description: bgp (calico)
          fromPort: 179
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d362be1df6729c8ba
          toPort: 179
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-18d663c356177d54d
          toPort: 10250
        - description: Kubelet API
          fromPort: 10250
          protocol: tcp
          sourceSecurityGroupIds:
          - sg-d362be1df6729c8ba
          toPort: 10250
        - cidrBlocks:
          - 0.0.0.0/0
          description: Node Port Services
          fromPort: 30000
          protocol: tcp
          toPort: 32767
        - description: Node Port Services
          fromPort: 30000
          ipv6CidrBlocks:
          - "::/0"
          protocol: tcp
          toPort: 32767
        name: nlb-node
        tags:
          Name: nlb-node
          sigs.k8s.io/cluster-api-provider-aws/cluster/nlb: owned
          sigs.k8s.io/cluster-api-provider-aws/role: node
          team: payments
  ready: true
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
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
  providerID: aws:///us-east-2a/i-5492f82dc4d3c68f7
  version: v1.34.0
status:
  addresses:
  - address: ip-10-9-1-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.9.1.4"
    type: InternalIP
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-27T11:50:40Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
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
  providerID: aws:///us-east-2a/i-814f6aa8ea4af9a9e
  version: v1.34.0
status:
  addresses:
  - address: ip-10-0-1-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.1.4"
    type: InternalIP
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-27T11:50:41Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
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
  providerID: aws:///us-east-2a/i-78fe7c92a8b89b766
  version: v1.34.0
status:
  addresses:
  - address: ip-10-0-128-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.128.4"
    type: InternalIP
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-27T11:50:42Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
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
  providerID: aws:///us-east-2a/i-ba5d8e9fcf591d5df
  version: v1.34.0
status:
  addresses:
  - address: ip-10-0-64-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.64.4"
    type: InternalIP
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-27T11:50:42Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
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
  providerID: aws:///us-east-2a/i-b692d15a8abce453a
  version: v1.34.0
status:
  addresses:
  - address: ip-10-0-0-5.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.0.5"
    type: InternalIP
  - address: "127.86.236.130"
    type: ExternalIP
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-27T11:50:42Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  annotations:
    sigs.k8s.io/cluster-api-provider-aws-last-applied-security-groups: "{\"sg-e8d7f94a49e308bcd\":{}}"
    sigs.k8s.io/cluster-api-provider-aws-last-applied-tags: "{\"team\":\"guests\"}"
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awsmachine.infrastructure.cluster.x-k8s.io
  generation: 3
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
    secretCount: 1
    secretPrefix: aws.cluster.x-k8s.io/ymmy8e1434p1luwkzsk61exsskjc
    secureSecretsBackend: secrets-manager
  hostAffinity: default
  instanceID: i-5492f82dc4d3c68f7
  instanceType: m6i.large
  providerID: aws:///us-east-2a/i-5492f82dc4d3c68f7
status:
  addresses:
  - address: ip-10-9-1-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.9.1.4"
    type: InternalIP
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:40Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:40Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: ELBAttached
  - lastTransitionTime: "2026-12-27T11:50:38Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-27T11:50:30Z"
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:38Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: SecurityGroupsReady
  initialization:
    provisioned: true
  instanceState: running
  ready: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awsmachine.infrastructure.cluster.x-k8s.io
  generation: 2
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
  instanceID: i-814f6aa8ea4af9a9e
  instanceType: m6i.large
  providerID: aws:///us-east-2a/i-814f6aa8ea4af9a9e
status:
  addresses:
  - address: ip-10-0-1-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.1.4"
    type: InternalIP
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:41Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:41Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: ELBAttached
  - lastTransitionTime: "2026-12-27T11:50:39Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-27T11:50:30Z"
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:39Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SecurityGroupsReady
  initialization:
    provisioned: true
  instanceState: running
  ready: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  annotations:
    slackwater/bootstrap-object: pinned-controller/control-plane/ignition-with-a-long-name-control
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awsmachine.infrastructure.cluster.x-k8s.io
  generation: 2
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
  instanceID: i-78fe7c92a8b89b766
  instanceType: m6i.large
  providerID: aws:///us-east-2a/i-78fe7c92a8b89b766
status:
  addresses:
  - address: ip-10-0-128-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.128.4"
    type: InternalIP
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:41Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:41Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: ELBAttached
  - lastTransitionTime: "2026-12-27T11:50:40Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-27T11:50:30Z"
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:40Z"
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: SecurityGroupsReady
  initialization:
    provisioned: true
  instanceState: running
  ready: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  annotations:
    sigs.k8s.io/cluster-api-provider-aws-last-applied-tags: "{\"team\":\"payments\",\"tier\":\"control\"}"
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awsmachine.infrastructure.cluster.x-k8s.io
  generation: 3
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
    secretCount: 1
    secretPrefix: aws.cluster.x-k8s.io/lvf4fgs9a31r3mq2h5mbw2bpe1ts
    secureSecretsBackend: secrets-manager
  hostAffinity: default
  iamInstanceProfile: control-plane
  instanceID: i-ba5d8e9fcf591d5df
  instanceMetadataOptions:
    httpEndpoint: enabled
    httpProtocolIpv6: disabled
    httpPutResponseHopLimit: 1
    httpTokens: required
    instanceMetadataTags: disabled
  instanceType: m6i.large
  providerID: aws:///us-east-2a/i-ba5d8e9fcf591d5df
  rootVolume:
    encrypted: true
    size: 40
    type: gp3
status:
  addresses:
  - address: ip-10-0-64-4.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.64.4"
    type: InternalIP
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:42Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:42Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: ELBAttached
  - lastTransitionTime: "2026-12-27T11:50:41Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-27T11:50:30Z"
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:41Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: SecurityGroupsReady
  initialization:
    provisioned: true
  instanceState: running
  ready: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata:
  annotations:
    sigs.k8s.io/cluster-api-provider-aws-last-applied-tags: "{\"team\":\"payments\"}"
  creationTimestamp: "2026-12-27T11:50:26Z"
  finalizers:
  - awsmachine.infrastructure.cluster.x-k8s.io
  generation: 3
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
    secretCount: 1
    secretPrefix: /cluster.x-k8s.io/3o05d4jyp61zvbaqn67obuhk09qk
    secureSecretsBackend: ssm-parameter-store
  dynamicHostAllocation: {}
  elasticIpPool:
    publicIpv4Pool: ipv4pool-ec2-large
    publicIpv4PoolFallbackOrder: none
  hostAffinity: host
  instanceID: i-b692d15a8abce453a
  instanceType: m6i.large
  providerID: aws:///us-east-2a/i-b692d15a8abce453a
  publicIP: true
  tenancy: host
status:
  addresses:
  - address: ip-10-0-0-5.us-east-2.compute.internal
    type: InternalDNS
  - address: "10.0.0.5"
    type: InternalIP
  - address: "127.86.236.130"
    type: ExternalIP
  conditions:
  - lastTransitionTime: "2026-12-27T11:50:40Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T11:50:40Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-27T11:50:30Z"
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-27T11:50:40Z"
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: SecurityGroupsReady
  dedicatedHost:
    id: h-5abc6d31aa5f4edfe
  initialization:
    provisioned: true
  instanceState: running
  ready: true
