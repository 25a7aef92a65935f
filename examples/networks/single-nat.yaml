# Three zones that share one NAT gateway, and reach S3 without it.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: thrifty
  annotations:
    slackwater/nat-gateways: single
    slackwater/vpc-endpoints: s3
spec:
  region: ${AWS_REGION:=eu-west-1}
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
