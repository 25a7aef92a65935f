# A VPC with no way to the internet. Machines reach AWS through endpoints, and need images that hold all else.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: private
  annotations:
    slackwater/nat-gateways: none
    slackwater/vpc-endpoints: ec2,elasticloadbalancing,secretsmanager,sts,ecr.api,ecr.dkr,s3
spec:
  region: ${AWS_REGION:=eu-west-1}
  network:
    nodePortIngressRuleCidrBlocks: [10.0.0.0/16]
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    scheme: internal
    ingressRules:
      - {description: The company, protocol: tcp, fromPort: 6443, toPort: 6443, cidrBlocks: [10.0.0.0/8]}
