# A cluster in a VPC that someone else looks after. Only security groups and a load balancer are made.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: ${CLUSTER_NAME:=guest}
spec:
  region: ${AWS_REGION:=eu-west-1}
  network:
    vpc:
      id: ${VPC_ID}
    subnets:
      - id: ${PUBLIC_SUBNET_ID}
      - id: ${PRIVATE_SUBNET_ID}
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
