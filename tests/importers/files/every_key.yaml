# Sets each key that cloud-mu knows at least once, and none to its default.
appname: wide
region: us-east-1
us_only: true
credentials: ops
loadbalancers:
  - name: front
    scrub_mu_isms: true
    override_name: other
    private: true
    global: false
    optional_tags: false
    dns_sync_wait: false
    idle_timeout: 90
    connection_draining_timeout: 20
    cross_zone_unstickiness: true
    zones: [us-east-1a]
    dependencies: [{name: orders, type: database}]
    alarms: [{name: slow}]
    tags: [{key: team, value: web}]
    vpc: {vpc_id: vpc-1, region: us-east-1, subnet_pref: private, subnets: [{subnet_id: subnet-1}, {tag: Name=b}]}
    add_firewall_rules: [{rule_id: sg-1}]
    ingress_rules:
      - {port: 443, proto: tcp, hosts: [10.0.0.0/8], sgs: [office], lbs: [old], comment: staff}
      - {port: 80, hosts: [10.0.0.0/8], sgs: [office], lbs: [old]}
      - {port: 8080, egress: true, hosts: [10.1.0.0/16]}
    access_log: {enabled: true, s3_bucket_name: logs, s3_bucket_prefix: front, emit_interval: 5}
    lb_cookie_stickiness_policy: {name: a, timeout: 60}
    app_cookie_stickiness_policy: {name: b, cookie: SID}
    healthcheck: {target: "HTTP:8080/up", timeout: 3, interval: 10, healthy_threshold: 3, unhealthy_threshold: 4, httpcode: "204"}
    targetgroups: [{name: app, proto: HTTP, port: 8080, httpcode: "200"}]
    listeners:
      - lb_port: 80
        lb_protocol: HTTP
        instance_port: 81
        tls_policy: tls1.1
        redirect: {protocol: HTTPS, port: 8443, host: a.example.com, path: /b, query: c=d, status_code: 302}
      - lb_port: 443
        lb_protocol: HTTPS
        instance_port: 8080
        instance_protocol: HTTP
        targetgroup: app
        ssl_certificate_id: first
        ssl_certificate_name: second
        tls_policy: tls1.1
        healthcheck: {target: "HTTP:80/"}
        rules: [{order: 5, conditions: [{field: path-pattern, values: [/a]}], actions: [{action: forward, targetgroup: app}]}]
    dns_records:
      - {name: www, type: CNAME, ttl: 60, weight: 5, override_existing: true, target_type: private, zone: {name: example.com, id: Z1}}
  - name: old
    classic: true
    zones: [us-east-1a]
    app_cookie_stickiness_policy: {name: b, cookie: SID}
    listeners: [{lb_port: 80, lb_protocol: HTTP, instance_port: 81, instance_protocol: HTTPS, targetgroup: app}]
dnszones:
  - name: example.org
    all_account_vpcs: false
    vpcs: [{vpc_name: main, region: us-west-2}]
    records:
      - name: a
        type: A
        target: 192.0.2.1
        alias_zone: Z2
        append_environment_name: true
        geo_location: {country_code: US, subdivision_code: WA}
        healthchecks:
          - {name: up, method: HTTP, port: 81, path: /up, search_string: ok, check_interval: 10, failure_threshold: 4, latency: true, inverted: true, enable_sni: true, alarm_name: x}
      - {name: b, mu_type: database, target: orders, deploy_id: OTHER}
databases:
  - name: orders
    engine: postgres
    engine_version: "16.3"
    db_family: postgres16
    size: db.t3.small
    storage: 200
    storage_type: io1
    iops: 3000
    storage_encrypted: true
    port: 5433
    publicly_accessible: true
    multi_az_on_create: true
    backup_retention_period: 3
    preferred_backup_window: 01:00-01:30
    preferred_maintenance_window: sun:06:00-sun:07:00
    auto_minor_version_upgrade: false
    allow_major_version_upgrade: true
    master_user: owner
    auth_vault: {vault: v, item: i}
    identifier: unused
    restore_time: latest
    cluster_node_count: 2
    run_sql_on_deploy: [select 1]
    groomer: Ansible
    license_model: postgresql-license
    create_read_replica: true
    read_replica_region: eu-west-1
    parameter_group_family: postgres16
    db_parameter_group_parameters: [{name: work_mem, value: 64, apply_method: pending-reboot}]
    vpc: {vpc_name: main, subnet_pref: public}
  - name: events
    engine: aurora-mysql
    size: db.r6g.large
    storage: 50
    storage_type: io1
    multi_az_on_deploy: true
    cluster_node_count: 2
    cluster_mode: global
    cluster_parameter_group_parameters: [{name: time_zone, value: UTC}]
    creation_style: point_in_time
    source: {id: prod, name: other, region: eu-west-1}
    restore_time: 2026-01-01T00:00:00Z
