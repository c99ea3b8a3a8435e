version: 1
lineage:
  - entity: {name: finance.revenue, type: dataset, env: PROD, platform: looker}
    upstream:
      - entity:
          name: shop.mart.totals
          type: dataset
          env: PROD
          platform: postgres
    fineGrainedLineages:
      - upstreams:
          - urn:li:schemaField:(urn:li:dataset:(urn:li:dataPlatform:postgres,shop.mart.totals,PROD),total)
        downstreams:
          - urn:li:schemaField:(urn:li:dataset:(urn:li:dataPlatform:looker,finance.revenue,PROD),revenue)
        transformOperation: SUM(total)
        confidenceScore: 0.5
  - entity:
      name: DB.Raw.Café (old), 2
      type: dataset
      env: DEV
      platform: snowflake
      platform_instance: eu
    upstream:
      - entity: {name: lake/raw/orders, type: dataset, platform: s3}
      - entity: {name: orders, type: dataset, env: qa, platform: kafka, platform_instance: main}
