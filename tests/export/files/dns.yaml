version: 1
name: names
environment: dev
tags: {team: storefront}

zones:
  shop.example.com: {delegate_from: example.com, comment: The shop, tags: {team: storefront}}
  corp.example.com: {private: true, vpcs: [main, {vpc: peer, region: eu-west-1}, vpc-0123456789abcdef0]}

records:
  - {name: shop.example.com, type: MX, values: [10 mx.example.com]}
  - {name: shop.example.com, type: TXT, values: ['v=spf1 "quoted" -all']}
  - {name: shop.example.com, type: CAA, values: ['0 issue "amazon.com"']}
  - {name: "*.shop.example.com", type: AAAA, values: ["2001:db8::1"], ttl: 60}
  - {name: _sip._tcp.shop.example.com, type: SRV, values: [1 2 5060 sip.example.com]}
  - {name: api.example.com, append_environment: true, zone: Z0123456789ABC, values: [192.0.2.1]}
  - {name: host.example.com, private: true, instance: app-1, address: public}
  - {name: also.example.com, alias: host.example.com, private: true}
  - {name: cdn.example.com, alias: {name: d111.cloudfront.net, zone_id: Z2FDTNDATAQYW2, type: AAAA}}
  - {name: web.example.com, deployment: web, load_balancer: front, evaluate_target_health: true}
  - {name: db.corp.example.com, deployment: orders, database: orders}
  - {name: read.corp.example.com, deployment: orders, database: orders, endpoint: reader}
  - {name: w.shop.example.com, values: [192.0.2.1], weight: 10, set_identifier: one, health_check: {id: 12345678-1234-1234-1234-123456789012}}
  - {name: l.shop.example.com, values: [192.0.2.1], latency_region: eu-west-1}
  - {name: g.shop.example.com, values: [192.0.2.1], geolocation: {country: NO}}
  - {name: g.shop.example.com, values: [192.0.2.2], geolocation: {country: US, subdivision: CA}}
  - {name: g.shop.example.com, values: [192.0.2.3], geolocation: {continent: AS}}
  - name: m.shop.example.com
    values: [8.8.4.4]
    multivalue: true
    health_check:
      {protocol: HTTPS, host: a.example.com, ip_address: 8.8.4.4, port: 8443, path: /ok, search_string: fine,
       interval: 10s, failure_threshold: 2, sni: true, measure_latency: true, inverted: true,
       regions: [us-east-1, us-west-1, eu-west-1]}
  - name: f.shop.example.com
    values: [8.8.8.8]
    failover: primary
    health_check:
      healthy_threshold: 1
      checks:
        - {protocol: TCP, port: 22}
        - {alarm: busy}
        - {alarm: {name: down, region: eu-west-1, insufficient_data: unhealthy}}
