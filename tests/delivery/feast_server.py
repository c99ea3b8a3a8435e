"""Feast's OpenLineage consumer on loopback. Run with Feast's own Python: ``feast_server.py DATABASE PORT``."""

import sys

import uvicorn
from fastapi import FastAPI
from feast.openlineage.config import OpenLineageConfig
from feast.openlineage.consumer import get_consumer_router
from feast.openlineage.processor import OpenLineageProcessor
from feast.openlineage.store import OpenLineageStore

store = OpenLineageStore(connection_string=f"sqlite:///{sys.argv[1]}")
store.initialize()
app = FastAPI()
app.include_router(get_consumer_router(OpenLineageConfig(), store, OpenLineageProcessor(store)), prefix="/api/v1")


# Feast's own route cannot be given a name that holds a slash, as a database's or a file's does.
@app.get("/columns")
def columns(namespace: str, name: str):
    return store.get_column_lineage(namespace, name, "upstream")


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
