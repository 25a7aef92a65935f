# A VPC across three zones, with NAT gateways, security groups and a network load balancer.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: ${CLUSTER_NAME:=demo}
spec:
  region: ${AWS_REGION:=eu-west-1}
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    healthCheckProtocol: HTTPS
