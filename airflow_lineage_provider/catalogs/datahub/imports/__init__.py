"""Imported lineage in the store: what an import changes, and which of our datasets each entity is."""
