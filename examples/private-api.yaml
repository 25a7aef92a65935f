# The API is open to one office, and node ports to the VPC. Machines reach the API through an internal load balancer.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: payments
spec:
  region: eu-west-1
  additionalTags:
    team: payments
  network:
    vpc:
      cidrBlock: 10.20.0.0/16
    subnets:
      - {id: payments-public-a, availabilityZone: eu-west-1a, cidrBlock: 10.20.0.0/24, isPublic: true}
      - {id: payments-public-b, availabilityZone: eu-west-1b, cidrBlock: 10.20.1.0/24, isPublic: true}
      - {id: payments-private-a, availabilityZone: eu-west-1a, cidrBlock: 10.20.64.0/18}
      - {id: payments-private-b, availabilityZone: eu-west-1b, cidrBlock: 10.20.128.0/18}
    nodePortIngressRuleCidrBlocks: [10.20.0.0/16]
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    scheme: internal
  secondaryControlPlaneLoadBalancer:
    name: payments-public
    loadBalancerType: nlb
    scheme: internet-facing
    ingressRules:
      - {description: The office, protocol: tcp, fromPort: 6443, toPort: 6443, cidrBlocks: [203.0.113.0/24]}
