"""Starts ministack, which by itself reads every load balancer back in its default VPC, with no subnets."""

from ministack.app import main
from ministack.services import alb, ec2

create = alb._ACTION_MAP["CreateLoadBalancer"]


def create_in_its_subnets(params):
    subnets = [values[0] for key, values in params.items() if key.endswith(".SubnetId")]
    placed = {f"Subnets.member.{number}": [subnet] for number, subnet in enumerate(subnets, 1)}
    return create(params | placed | {"VpcId": [ec2._subnets[subnets[0]]["VpcId"]]})


alb._ACTION_MAP["CreateLoadBalancer"] = create_in_its_subnets
main()
