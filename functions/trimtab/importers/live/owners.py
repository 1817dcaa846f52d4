"""Who else manages a resource, as far as its tags tell."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from trimtab.model.ownership import CLOUDFORMATION_TAG, Owner

# The first tag that matches speaks. Elastic Beanstalk and Copilot work through CloudFormation.
_SIGNS = {
    "elasticbeanstalk:environment-name": "the Elastic Beanstalk environment {value}",
    "copilot-application": "the Copilot application {value}",
    CLOUDFORMATION_TAG: "the CloudFormation stack {value}",
    "elbv2.k8s.aws/cluster": "the AWS Load Balancer Controller of the cluster {value}",
    "eks:eks-cluster-name": "the EKS cluster {value}",
    "kubernetes.io/service-name": "the Kubernetes service {value}",
    "kubernetes.io/cluster/*": "a Kubernetes cluster, by its tag {key}",
    "crossplane-kind": "Crossplane",
    "amazonecsmanaged": "Amazon ECS",
    "terraform": "Terraform",
    "managed*by": "{value}, by its tag {key}",
}


def other_owner(tags: Mapping[str, str], us: Owner) -> str | None:
    if (owner := Owner.of(tags)) and owner != us:
        return str(owner)
    for pattern, who in _SIGNS.items():
        for key, value in tags.items():
            if fnmatchcase(key.lower(), pattern):
                return who.format(key=key, value=value)
    return None
