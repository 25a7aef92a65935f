"""What the networking add-ons put into a workload cluster, whether EKS manages them or only installs them."""

from ..wire import Json
from .objects import Store

DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"
RBAC = "rbac.authorization.k8s.io"


def _labelled(name: str, **fields: object) -> Json:
    return {"metadata": {"labels": {"k8s-app": name}}, **fields}


def _daemon_set(name: str, *containers: Json) -> Json:
    pod = {"containers": list(containers), "hostNetwork": True, "serviceAccountName": name}
    return _labelled(name, spec={"selector": {"matchLabels": {"k8s-app": name}}, "template": _labelled(name, spec=pod)})


CNI_ENVIRONMENT = [
    {"name": "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "value": "false"},
    {"name": "ENABLE_PREFIX_DELEGATION", "value": "false"},
    {"name": "WARM_ENI_TARGET", "value": "1"},
    {"name": "MY_NODE_NAME", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "spec.nodeName"}}},
]
#: By add-on and path.
OBJECTS = {
    "vpc-cni": {
        f"{DAEMON_SETS}/aws-node": _daemon_set(
            "aws-node",
            {"name": "aws-node", "image": "registry.invalid/amazon-k8s-cni", "env": CNI_ENVIRONMENT},
            {"name": "aws-eks-nodeagent", "image": "registry.invalid/aws-network-policy-agent"},
        ),
        "/api/v1/namespaces/kube-system/serviceaccounts/aws-node": _labelled("aws-node"),
        f"/apis/{RBAC}/v1/clusterroles/aws-node": _labelled(
            "aws-node", rules=[{"apiGroups": ["crd.k8s.amazonaws.com"], "resources": ["eniconfigs"], "verbs": ["get"]}]
        ),
        f"/apis/{RBAC}/v1/clusterrolebindings/aws-node": _labelled(
            "aws-node",
            roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "aws-node"},
            subjects=[{"kind": "ServiceAccount", "name": "aws-node", "namespace": "kube-system"}],
        ),
    },
    "kube-proxy": {
        f"{DAEMON_SETS}/kube-proxy": _daemon_set(
            "kube-proxy", {"name": "kube-proxy", "image": "registry.invalid/kube-proxy"}
        ),
    },
}


def install(store: Store, addon: str) -> None:
    """What is there stays as it is."""
    for path, item in OBJECTS.get(addon, {}).items():
        if path not in store.objects:
            store.put(path, item)


def remove(store: Store, addon: str) -> None:
    for path in OBJECTS.get(addon, {}):
        store.remove(path)
