version: 1
name: shop
on_failure: rollback
shift: {steps: [5, 25, 50], max_error_rate: 1%}

load_balancers:
  front:
    scheme: internet-facing
    subnets: [public-a, public-b]
    allow_from: [0.0.0.0/0]
    dns: [shop.example.com]
    listeners:
      - {port: 80, protocol: HTTP, redirect: {protocol: HTTPS, port: 443}}
      - {port: 443, protocol: HTTPS, certificate: "*.example.com", forward: app}
    target_groups:
      app: {port: 8080, targets: [app-1, app-2], drain: 30s}
