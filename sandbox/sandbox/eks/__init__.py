"""EKS, written from AWS's API model and user guide. moto's own is not used."""

from . import access, addons, clusters, fargate, nodegroups, pods, providers, settings, standin, tags, updates

#: Importing these is what installs their operations.
PARTS = (access, addons, clusters, fargate, nodegroups, pods, providers, settings, standin, tags, updates)
