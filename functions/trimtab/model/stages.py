"""The stages of a run, in order. Each is a state of that name in the reconcile machine."""

from enum import StrEnum

CONFIRM = "Confirm"  # the state after them all, for a run that wrote


class Stage(StrEnum):
    PREREQUISITES = "Prerequisites"
    CREATE_DATABASES = "CreateDatabases"
    CREATE_LOAD_BALANCER = "CreateLoadBalancer"
    WAIT_FOR_ACTIVE = "WaitForActive"
    ATTACH_TARGET_GROUPS = "AttachTargetGroups"
    WAIT_FOR_CERTIFICATES = "WaitForCertificates"
    ATTACH_SERVICES = "AttachServices"
    WAIT_FOR_HEALTHY = "WaitForHealthy"
    SHIFT_TRAFFIC = "ShiftTraffic"
    ALIAS_DNS = "AliasDns"
    WAIT_FOR_DNS_SYNC = "WaitForDnsSync"
    BAKE = "Bake"
    WAIT_FOR_DATABASES = "WaitForDatabases"
    RETIRE = "Retire"

    @property
    def edition(self) -> int:
        """Of the first definition that has it. A running execution keeps its own through an upgrade."""
        return {Stage.WAIT_FOR_CERTIFICATES: 2, Stage.ATTACH_SERVICES: 3, Stage.BAKE: 3}.get(self, 0)

    @property
    def only_waits(self) -> bool:
        """It writes nothing, so it runs without the right to."""
        return self.startswith("WaitFor") or self is Stage.BAKE
