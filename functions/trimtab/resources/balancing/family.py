"""The kinds, sources and lookups of load balancers."""

from trimtab.resources.balancing import certificates, discovery, lookups
from trimtab.resources.balancing.classic_instances import ClassicInstances
from trimtab.resources.balancing.classic_listeners import ClassicListeners
from trimtab.resources.balancing.classic_load_balancer import ClassicLoadBalancer
from trimtab.resources.balancing.listener import Listener
from trimtab.resources.balancing.listener_certificates import ListenerCertificates
from trimtab.resources.balancing.load_balancer import LoadBalancer
from trimtab.resources.balancing.rules import Rules
from trimtab.resources.balancing.target_group import TargetGroup
from trimtab.resources.balancing.targets import Targets
from trimtab.resources.family import Family

BALANCING = Family(
    kinds=(
        LoadBalancer,
        TargetGroup,
        Targets,
        Listener,
        ListenerCertificates,
        Rules,
        ClassicLoadBalancer,
        ClassicListeners,
        ClassicInstances,
    ),
    sources=(
        discovery.TargetGroups,
        discovery.LoadBalancers,
        discovery.ClassicLoadBalancers,
        discovery.Listeners,
        discovery.Rules,
    ),
    finders={
        "certificate": certificates.certificates,
        "load_balancer": lookups.load_balancers,
        "listener": lookups.listeners,
    },
)
