# The endpoint is a name in your public hosted zone. Apply it with BALANCER_TYPE=classic, and then without that and with
# --prune, to see a cluster move to an NLB.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: named
  annotations:
    slackwater/api-dns-name: api.{cluster}.${DOMAIN:=example.com}
spec:
  region: ${AWS_REGION:=eu-west-1}
  controlPlaneLoadBalancer:
    loadBalancerType: ${BALANCER_TYPE:=nlb}
