"""Seeing what the user asks of pandas, without patching it.

- ``subclasses``: a tracked object's class, each of whose methods reports here.
- ``methods``: a method call. Its arguments are seen, pandas runs, and a rule gives the result its table.
- ``functions``: the same for ``pd.concat`` and the like, which are noticed when they touch a tracked object.
- ``fast_path``: the commonest calls, with less work.
- ``shared_memory``: writes that reach a frame through a view or an array.
"""
