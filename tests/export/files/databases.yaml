version: 1
name: stores
region: us-east-1
tags: {team: storefront}

x-common: &common {instance_class: db.r6g.large, subnets: [private-a, private-b]}
x-postgres: &postgres {<<: *common, engine: postgres}
x-aurora: &aurora {<<: *common, engine: aurora-postgresql}

databases:
  main:
    <<: *postgres
    name: exact-main
    engine_version: "16"
    allow_from: [{cidr: 10.0.0.0/16}]
    security_groups: [extra]
    port: 5433
    publicly_accessible: true
    multi_az: true
    storage_gb: 400
    max_storage_gb: 800
    storage_type: gp3
    iops: 12000
    storage_throughput: 500
    encrypted: true
    kms_key: alias/data
    database_name: shop
    username: owner
    backup_retention_days: 14
    backup_window: 05:00-05:30
    maintenance_window: sun:06:00-sun:07:00
    auto_minor_version_upgrade: false
    allow_major_version_upgrade: true
    apply_immediately: true
    license_model: postgresql-license
    parameter_family: postgres16
    parameters: {log_statement: ddl}
    deletion_protection: true
    on_delete: delete
  follower: {<<: *postgres, replica_of: {database: main}}
  far:
    <<: *postgres
    replica_of: {existing: "arn:aws:rds:eu-west-1:123456789012:db:theirs"}
    on_delete: snapshot
  near: {<<: *postgres, replica_of: {existing: theirs}, region: us-east-1}
  own-password: {<<: *postgres, password_secret: shop/db, parameters: {work_mem: 8192}, on_delete: delete}
  restored: {<<: *postgres, username: owner, restore: {snapshot: nightly}}
  rewound: {<<: *postgres, restore: {point_in_time_of: theirs, time: "2026-01-31T09:00:00Z"}}
  cluster:
    <<: *aurora
    engine_version: "16.8"
    database_name: shop
    parameters: {log_statement: ddl}
    cluster_parameters: {timezone: UTC}
    members: {writer: {promotion_tier: 0}, reader: {instance_class: db.r6g.xlarge}}
    on_delete: snapshot
  sleepy:
    <<: *aurora
    serverless: {min: 0, max: 4.5, pause_after: 10m}
    members: {writer: {}, reader: {instance_class: db.serverless}}
    tags: {team: storefront}
  guest:
    {engine: aurora-postgresql, instance_class: db.serverless, member_of: theirs, promotion_tier: 14, parameters: {work_mem: 8192}}
  cluster-restored: {<<: *aurora, restore: {snapshot: nightly}}
  cluster-latest: {<<: *aurora, restore: {point_in_time_of: theirs}}
  cluster-rewound: {<<: *aurora, restore: {point_in_time_of: theirs, time: "2026-01-31T09:00:00Z"}}

records:
  - {name: read.example.com, database: cluster, endpoint: reader}
