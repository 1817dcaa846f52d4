# Security groups from end to end, and what stands in front of another load balancer.
version: 1
name: groups

load_balancers:
  edge:
    type: network
    subnets: [private-a]
    privatelink_ingress: bypass
    allow_from: [pl-0123456789abcdef0]
    listeners:
      - {port: 80, protocol: TCP, forward: alb}
      - {port: 81, protocol: TCP, forward: alb, allow_from: [{target_group: app}]}
      - {port: 82, protocol: TCP, forward: alb, allow_from: []}
    target_groups:
      alb: {port: 80, targets: [{load_balancer: front}]}

  front:
    subnets: [private-a, private-b]
    allow_from: [{load_balancer: edge}]
    egress: [{cidr: 192.0.2.0/24, ports: [53], protocol: UDP}, {prefix_list: offices}]
    security_groups: none
    listeners: [{port: 80, forward: app}]
    target_groups:
      app: {port: 8080, targets: [app-1], open: [app-servers]}

  mail:
    type: classic
    subnets: [private-a]
    open: [app-servers]
    listeners: [{port: 25, protocol: TCP, proxy_protocol: true}]
