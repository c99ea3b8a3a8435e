package-name: airflow-lineage-provider
name: Lineage
description: Table, file and column lineage for Apache Airflow.

cli:
  - airflow_lineage_provider.integration.command.commands

config:
  lineage_provider:
    description: Settings of airflow-lineage-provider.
    options:
      disabled:
        description: Record no lineage. Inlets and outlets still render for the tasks that use them.
        type: boolean
        default: "False"
      disabled_for_operators:
        description: Operator classes, with their subclasses, to record nothing for. Separate them with commas.
        type: string
        example: airflow.providers.standard.operators.bash.BashOperator
      namespace:
        description: >-
          Namespace of this deployment's jobs. Unset, it is `[openlineage] namespace`, then
          `OPENLINEAGE_NAMESPACE`, then `default`.
        type: string
        example: analytics-prod
      transport:
        description: >-
          An openlineage-python transport, as JSON. Unset, your existing OpenLineage configuration is used.
        type: string
        sensitive: true
        example: '{"type": "http", "url": "http://localhost:5000"}'
      store_url:
        description: >-
          SQLAlchemy URL of the lineage store, on SQLite or PostgreSQL. Unset, the store is a SQLite file under
          `AIRFLOW_HOME`, written only while no other destination is configured.
        type: string
        sensitive: true
        example: postgresql://lineage@localhost/lineage
      flush_timeout:
        description: Seconds that a task may wait, in all, for delivery on a host that may not outlive it.
        type: float
        default: "5"
      extract_timeout:
        description: Seconds that a task may spend, in all, in extractors and `get_openlineage_facets_on_*` methods.
        type: float
        default: "5"
      outbox_dir:
        description: Folder of the outboxes, one for each OS user. Unset, it is under `AIRFLOW_HOME`.
        type: string
        example: /var/lib/airflow-lineage
      outbox_max_mb:
        description: Size limit of an outbox, in megabytes; 0 for none.
        type: integer
        default: "1024"
      max_event_kb:
        description: An event for an OpenLineage transport sheds detail above this many kilobytes; 0 for no limit.
        type: integer
        default: "950"
      include_sql:
        description: Put SQL text, with secrets masked, in events. Lineage is the same either way.
        type: boolean
        default: "True"
      rewrite_rules:
        description: >-
          JSON list of rules that rename datasets, applied in order. `namespace` and `name` are regular
          expressions that must match whole; `to_namespace` and `to_name` replace them and may use their groups.
        type: string
        example: '[{"namespace": "postgres://replica:5432", "to_namespace": "postgres://db:5432"}]'
      ingest_token:
        description: Bearer token with which other producers post events to the store. Unset, they cannot.
        type: string
        sensitive: true
      datahub_conn_id:
        description: Airflow connection of a DataHub server to send lineage to.
        type: string
        example: datahub_rest_default
      datahub_preserve_upstream:
        description: Add to the upstreams that DataHub holds for a dataset, rather than replace them.
        type: boolean
        default: "True"
      datahub_platforms:
        description: JSON object that gives a dataset namespace its DataHub `platform`, `platform_instance` and `env`.
        type: string
        example: '{"postgres://db:5432": {"platform_instance": "shop", "env": "PROD"}}'
      atlas_conn_id:
        description: Airflow connection of an Apache Atlas server to send lineage to.
        type: string
        example: atlas_default
      glue_conn_id:
        description: AWS connection with which to look up columns and locations in Glue. Unset, Glue is never called.
        type: string
        example: aws_default
