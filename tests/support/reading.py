"""Short readings of OpenLineage events, for assertions."""


def ids(event, side):
    return [(dataset["namespace"], dataset["name"]) for dataset in event[side]]


def names(event, side):
    return [dataset["name"] for dataset in event[side]]


def gaps(event):
    return [error["errorMessage"] for error in event["run"]["facets"].get("extractionError", {}).get("errors", [])]


def direct_edges(event):
    """(output column, input column) pairs, each as ``table.column`` without the table's qualifiers."""
    return {
        (f"{output['name'].split('.')[-1]}.{column}", f"{source['name'].split('.')[-1]}.{source['field']}")
        for output in event["outputs"]
        for column, field in output["facets"].get("columnLineage", {}).get("fields", {}).items()
        for source in field["inputFields"]
        if any(kind["type"] == "DIRECT" for kind in source["transformations"])
    }
