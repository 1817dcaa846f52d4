version: 1
name: issued
wait_for_dns: false
timeouts: {certificate: 1h}

zones:
  shop.example.com: {delegate_from: example.com}

load_balancers:
  front:
    subnets: [public-a, public-b]
    dns: [shop.example.com]
    listeners:
      - port: 443
        certificate: {request: [shop.example.com, "*.shop.example.com"]}
        extra_certificates: [{request: [shop.example.net]}]
        fixed_response: 200
  old:
    type: classic
    subnets: [public-a]
    listeners:
      - {port: 443, protocol: HTTPS, target_port: 80, certificate: {request: [shop.example.net]}}

records:
  - {name: plain.example.com, values: [8.8.8.8], health_check: {protocol: HTTP}}
