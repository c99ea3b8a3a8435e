pipeline_name: shop
source:
  type: datahub-lineage-file
  config:
    file: ./lineage.yml
    preserve_upstream: false
sink:
  type: datahub-rest
  config:
    server: ${GMS_SERVER}
    token: ${GMS_TOKEN}
    timeout_sec: ${GMS_TIMEOUT:-10}
