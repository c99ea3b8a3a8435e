"""Lineage for numbers, strings, arrays and conditions, which cannot carry any themselves.

To pandas, ``df.a * 0.85`` and ``df.a * float(df.b.max())`` look alike, and it never sees ``if df.b.max() > 5:``. So
each value that leaves pandas is recorded with the line that got it, and the source of the user's function says which
lines a later statement depends on. What left on those lines is an origin if it surely went into a value. If not, it is
a doubt, which ends as a note unless the column is known to be an origin anyway.

The facts:

- ``escapes``: what left pandas, and where.
- ``statements`` and ``source_code``: what each statement reads and writes, and what decides whether it runs.
- ``caller``: both of those for the function that is running, with its variables.

The questions that are put to them:

- ``origins``: where does this argument come from?
- ``decisions``: did the data decide that this call is made, on this frame and this label?
- ``branches``: what does this value decide that may make no call at all?
"""
