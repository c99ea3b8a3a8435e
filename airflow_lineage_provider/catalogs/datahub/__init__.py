"""DataHub.

``model`` is lineage in DataHub's terms, and ``names`` translates between its names and ours. On these stand
``destination`` (the REST API), ``files`` (reading lineage files and recipes), ``imports`` (putting them in the store)
and ``export``.
"""
