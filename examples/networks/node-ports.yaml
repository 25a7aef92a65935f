# The rule for node ports follows the API server's --service-node-port-range.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: ports
  annotations:
    slackwater/node-port-range: 20000-32767
spec:
  region: ${AWS_REGION:=eu-west-1}
  network:
    nodePortIngressRuleCidrBlocks: [10.0.0.0/16]
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
