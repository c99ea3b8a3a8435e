"""Lineage in other formats."""
