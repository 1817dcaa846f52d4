"""Every kind of resource, by the name that nodes give."""

from trimtab.resources.balancing.classic_instances import ClassicInstances
from trimtab.resources.balancing.classic_listeners import ClassicListeners
from trimtab.resources.balancing.classic_load_balancer import ClassicLoadBalancer
from trimtab.resources.balancing.listener import Listener
from trimtab.resources.balancing.listener_certificates import ListenerCertificates
from trimtab.resources.balancing.load_balancer import LoadBalancer
from trimtab.resources.balancing.rules import Rules
from trimtab.resources.balancing.target_group import TargetGroup
from trimtab.resources.balancing.targets import Targets
from trimtab.resources.base import Kind
from trimtab.resources.dns.health_check import HealthCheck
from trimtab.resources.dns.records import Records
from trimtab.resources.dns.zone import Zone
from trimtab.resources.network.ingress import Ingress
from trimtab.resources.network.security_group import SecurityGroup
from trimtab.resources.rds.registry import DATABASE_KINDS

_ALL: tuple[type[Kind], ...] = (
    SecurityGroup,
    Ingress,
    LoadBalancer,
    TargetGroup,
    Targets,
    Listener,
    ListenerCertificates,
    Rules,
    ClassicLoadBalancer,
    ClassicListeners,
    ClassicInstances,
    Zone,
    HealthCheck,
    Records,
    *DATABASE_KINDS,
)

KINDS: dict[str, Kind] = {kind.name: kind() for kind in _ALL}
