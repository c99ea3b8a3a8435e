"""From the tree of a query to the origins of its columns."""
