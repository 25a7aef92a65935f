# Apply it, take the last two subnets out and apply it again: their zone goes, with its NAT gateway and address.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: pruned
  annotations:
    slackwater/prune: "true"
spec:
  region: ${AWS_REGION:=eu-west-1}
  network:
    subnets:
      - {id: pruned-public-a, availabilityZone: "${AWS_REGION:=eu-west-1}a", cidrBlock: 10.0.0.0/24, isPublic: true}
      - {id: pruned-private-a, availabilityZone: "${AWS_REGION:=eu-west-1}a", cidrBlock: 10.0.1.0/24}
      - {id: pruned-public-b, availabilityZone: "${AWS_REGION:=eu-west-1}b", cidrBlock: 10.0.2.0/24, isPublic: true}
      - {id: pruned-private-b, availabilityZone: "${AWS_REGION:=eu-west-1}b", cidrBlock: 10.0.3.0/24}
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
