# With dns.yaml, databases.yaml and refused.yaml: every field of a spec.
version: 1
name: balancers
tags: {team: storefront, "trimtab:keep": "yes"}
expires_after: 7d
drift: report
prune: true
timeouts: {active: 5m, healthy: 5m, dns: 5m, database: 1h, retire: 5m}

load_balancers:
  front:
    name: exact-front
    scheme: internet-facing
    ip_address_type: dualstack
    subnets: [public-a, subnet-0123456789abcdef0]
    allow_from: [0.0.0.0/0, "::/0", {security_group: office}, {load_balancer: edge}, {load_balancer: shared}]
    security_groups: [sg-0123456789abcdef0, extra]
    idle_timeout: 120
    waf: shield
    deletion_protection: true
    access_logs: {bucket: logs, prefix: front}
    attributes: {routing.http2.enabled: false}
    dns: [www.example.com]
    listeners:
      - {port: 80, redirect: {protocol: HTTPS, host: "#{host}", port: 443, path: /, query: a=b, status: 302}}
      - port: 443
        certificate: "*.example.com"
        extra_certificates:
          - example.org
          - arn:aws:acm:us-east-1:123456789012:certificate/12345678-1234-1234-1234-123456789012
        tls_policy: tls1.3
        forward: {groups: {blue: 90, green: 10}, stickiness: 1h}
        rules:
          - {hosts: [a.example.com], methods: [GET], forward: grpc}
          - {priority: 100, headers: {X-Canary: ["1"]}, query: {v: ["2"]}, forward: function}
          - paths: [/gone]
            source_ips: [10.0.0.0/8]
            fixed_response: {status: 410, content_type: text/html, body: Gone}
      - port: 8443
        certificate: "*.example.com"
        mutual_tls: {mode: verify, trust_store: partners, ignore_expiry: true, advertise_ca_names: true}
        attributes: {routing.http.response.server.enabled: false}
        authenticate:
          oidc:
            issuer: https://id.example.net
            authorization_endpoint: https://id.example.net/authorize
            token_endpoint: https://id.example.net/token
            user_info_endpoint: https://id.example.net/userinfo
            client_id: admin
            client_secret: {secret: admin-oidc, key: secret}
            scope: openid email
            session_cookie: admin
            session_timeout: 1h
            on_unauthenticated: deny
            extra_params: {prompt: login}
        fixed_response: 404
        rules:
          - {path_regexes: ["^/v[0-9]+/"], host_regexes: ["^a"], header_regexes: {X-A: b.*}, forward: green}
          - headers: {X-Origin: {secret: origin}}
            authenticate: none
            rewrite: {host: {regex: ^www\., replace: ""}, path: {regex: ^/old/(.*), replace: /$1}}
            forward: green
          - paths: [/pool]
            authenticate:
              cognito: {user_pool: "arn:aws:cognito-idp:us-east-1:123456789012:userpool/us-east-1_a", client_id: a, domain: a}
            forward: green
          - paths: [/api]
            authenticate:
              jwt:
                issuer: id
                jwks_endpoint: https://id.example.net/keys
                claims: {scope: {values: [read], format: space-separated-values}}
            forward: green
    target_groups:
      blue:
        name: exact-blue
        port: 8080
        targets: [app-1, {id: i-0123456789abcdef0, port: 8081}]
        drain: 10s
        stickiness: {type: app_cookie, cookie: SESSION, duration: 1h}
        attributes: {slow_start.duration_seconds: 30}
        health_check:
          {protocol: HTTP, port: 9000, path: /ok, matcher: 200-299, interval: 10, timeout: 3,
           healthy_threshold: 2, unhealthy_threshold: 4}
      green: {port: 8080, target_type: ip, targets: [{id: 192.168.0.1, availability_zone: all}]}
      grpc: {port: 50051, protocol_version: GRPC, ip_address_type: ipv6, target_type: ip}
      function: {targets: ["arn:aws:lambda:us-east-1:123456789012:function:hello"]}

  edge:
    type: network
    scheme: internet-facing
    subnets: [{subnet: public-a, elastic_ip: edge-a}]
    allow_from: [{load_balancer: front}]
    cross_zone: true
    listeners:
      - {port: 443, protocol: TLS, certificate: "*.example.com", alpn: HTTP2Preferred, forward: tcp}
      - port: 8443
        protocol: TLS
        certificate: "*.example.com"
        mutual_tls: {mode: verify, trust_store: partners, identities: [{field: san-dns, value: a., match: prefix}]}
        forward: tcp
      - {port: 53, protocol: TCP_UDP, forward: both}
    target_groups:
      tcp: {protocol: TCP, port: 8443, proxy_protocol: true, preserve_client_ip: false}
      both: {protocol: TCP_UDP, port: 53, tags: {team: storefront}}

  inner:
    type: network
    subnets: [{subnet: private-a, private_address: 10.0.10.5}]

  old:
    type: classic
    name: exact-old
    availability_zones: [us-east-1a, us-east-1b]
    cross_zone: true
    idle_timeout: 90
    drain: 45s
    access_logs: {bucket: logs, prefix: old, interval: 5m}
    stickiness: {type: lb_cookie, duration: 10m}
    targets: [app-1]
    dns: [old.example.com]
    listeners:
      - {port: 443, protocol: HTTPS, certificate: "*.example.com", target_port: 80, target_protocol: HTTP}

  anywhere: {type: classic, tags: {team: storefront}, listeners: [{port: 80, protocol: TCP}]}

  sticky:
    type: classic
    subnets: [private-a]
    stickiness: {type: app_cookie, cookie: JSESSIONID}
    listeners: [{port: 80, protocol: HTTP}]

  shared:
    existing: {tags: {role: shared}}
    dns: [shared.example.com]
    listeners:
      - {port: 443, existing: true, extra_certificates: [example.net], rules: [{paths: [/a], forward: app}]}
    target_groups:
      app: {port: 80}

  by-arn:
    existing: {arn: "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/other/0123456789abcdef"}
    listeners: [{port: 8080, fixed_response: 404}]

  named:
    existing: {name: theirs}
    type: classic
    dns: [{name: theirs.example.com, type: CNAME}]
