"""Lineage to and from data catalogues: DataHub, Apache Atlas and AWS Glue."""
