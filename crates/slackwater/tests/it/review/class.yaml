# A class that uses what inline patches can do.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: rich}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: network}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: control}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: machine}
  workers:
    machineDeployments:
      - class: worker-small
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: join}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: machine}
  variables:
    - name: region
      required: true
      schema: {openAPIV3Schema: {type: string}}
    - name: type
      required: false
      schema: {openAPIV3Schema: {type: string, default: m6i.large}}
    - name: bastion
      required: false
      schema: {openAPIV3Schema: {type: boolean}}
    - name: ranges
      required: false
      schema: {openAPIV3Schema: {type: array, items: {type: string}, default: [192.0.2.0/24, 198.51.100.0/24]}}
    - name: disk
      required: false
      schema:
        openAPIV3Schema:
          type: object
          default: {}
          properties:
            size: {type: integer, default: 40}
            kind: {type: string, enum: [gp2, gp3]}
  patches:
    - name: network
      definitions:
        - selector: &cluster
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/region, valueFrom: {variable: region}}
            - {op: add, path: /spec/template/spec/network/vpc/availabilityZoneUsageLimit, value: 1}
            - op: add
              path: /spec/template/spec/additionalTags
              valueFrom:
                template: |
                  cluster: {{ .builtin.cluster.name | upper | quote }}
                  class: {{ printf "%s-%s" .builtin.cluster.topology.classRef.name .region | replace "-" "_" }}
                  version: {{ .builtin.cluster.topology.version | trimPrefix "v" | squote }}
                  team: {{ index .builtin.cluster.metadata.labels "team" | default "none" }}
                  sort: {{ ternary "eu" "other" (hasPrefix "eu" .region) }}
                  ranges: {{ join " " .ranges | b64enc | lower | trim | quote }}
                  flags: {{ list (empty .bastion) (hasKey .disk "kind") (contains "east" .region) | toJson | replace "," " " | trimSuffix "]" | trimPrefix "[" }}
            - op: add
              path: /spec/template/spec/controlPlaneLoadBalancer/ingressRules
              valueFrom:
                template: |
                  {{- range $index, $range := .ranges }}
                  - {description: "range {{ $index }}", protocol: tcp, fromPort: 6443, toPort: 6443, cidrBlocks: [{{ $range }}]}
                  {{- end }}
    - name: bastion
      enabledIf: "{{ if .bastion }}true{{ end }}"
      definitions:
        - selector: *cluster
          jsonPatches:
            - {op: add, path: /spec/template/spec/bastion/enabled, value: true}
    - name: restricted
      enabledIf: '{{ ne .region "" }}'
      definitions:
        - selector: *cluster
          jsonPatches:
            - {op: replace, path: /spec/template/spec/bastion/allowedCIDRBlocks, value: [203.0.113.0/24]}
            - {op: add, path: /spec/template/spec/bastion/allowedCIDRBlocks/0, valueFrom: {variable: "ranges[1]"}}
            - {op: add, path: /spec/template/spec/bastion/allowedCIDRBlocks/-, value: 100.64.0.0/24}
            - {op: add, path: /spec/template/spec/sshKeyName, value: unwanted}
            - {op: remove, path: /spec/template/spec/sshKeyName}
    - name: machines
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSMachineTemplate
            matchResources: {controlPlane: true, machineDeploymentClass: {names: ["worker-*"]}}
          jsonPatches:
            - {op: replace, path: /spec/template/spec/instanceType, valueFrom: {variable: type}}
            - op: add
              path: /spec/template/spec/rootVolume
              valueFrom: {template: '{size: {{ .disk.size }}, type: {{ .disk.kind | default "gp3" }}, encrypted: yes}'}
            - op: add
              path: /spec/template/spec/additionalTags
              valueFrom:
                template: |
                  {{- with .builtin.machineDeployment }}
                  pool: {{ .topologyName }} of {{ .class }} with {{ .replicas | toString }}
                  {{- else }}
                  pool: control at {{ .builtin.controlPlane.version }}
                  {{- end }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterTemplate
metadata: {name: network}
spec:
  template:
    metadata:
      annotations: {slackwater/rule-quota: "100"}
    spec:
      controlPlaneLoadBalancer: {loadBalancerType: nlb}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: machine}
spec:
  template:
    spec: {instanceType: none, sshKeyName: ""}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: control}
spec:
  template:
    spec:
      kubeadmConfigSpec: {preKubeadmCommands: [date]}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: join}
spec:
  template:
    spec: {preKubeadmCommands: [date]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: c
  labels: {team: payments}
spec:
  topology:
    classRef: {name: rich}
    version: v1.34.0
    variables:
      - {name: region, value: us-east-2}
    controlPlane: {replicas: 1}
    workers:
      machineDeployments:
        - {class: worker-small, name: plain, replicas: 0}
        - class: worker-small
          name: large
          replicas: 0
          variables:
            overrides:
              - {name: type, value: m6i.xlarge}
              - {name: disk, value: {kind: gp2}}
