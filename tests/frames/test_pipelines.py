"""Random pipelines against the perturbation oracle."""

import os

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.idioms import Idiom, judge

# Each keeps the columns k, a, b and c, so that any may follow any other. P, Q and R stand for a, b and c in some order.
VALUES = [
    "df.Q * 2",
    "df.Q - df.R",
    "df.Q / df.R.sum()",
    "df.Q - float(df.R.mean())",
    "df.Q - (df.R.max() - df.R.min())",
    "df.Q.fillna(df.R)",
    "df.Q.where(df.R > 4, 0)",
    "df.Q.clip(upper=df.R.median())",
    "np.where(df.Q > 4, df.R, 0)",
    "np.maximum(df.Q, df.R)",
    "df.Q.to_numpy() + 1",
    "df.Q.map(lambda v: v + 1)",
    "df.Q.cumsum()",
    "df.Q.rank()",
    "df.Q.rolling(2, min_periods=1).mean()",
    "df.groupby('k').Q.transform('mean')",
    "df.groupby('k').Q.shift()",
    "df.k.map(df.groupby('k').Q.max())",
    "df[df.R > 3].Q.mean()",
    "df[['Q', 'R']].max(axis=1)",
    "df.eval('Q + R')",
    "df.sort_values('R').Q.cumsum()",
    "kept",
    "1.0",
]
WRITES = [
    "df['P'] = VALUE",
    "df = df.assign(P=VALUE)",
    "df = df.assign(P=lambda df: VALUE)",
    "df['P'] += VALUE",
    "df['P'] = df.P.mask(df.Q > 5, VALUE)",
    "kept = VALUE\ndf['P'] = kept\nkept = 1.0",
]
MOVES = [
    "kept = df.P.mean()",
    "if df.P.iloc[0] > 5:\n    kept = 2.5",
    "if df.P.iloc[-1] > kept:\n    df['Q'] = df.R",
    "for name in ['P', 'Q']:\n    kept = df[name].max() - kept\n    df[name] = df[name] - kept",
    "box = [kept, df.P.min() * 2]\nkept = box[1]",
    "kept = max(kept, df.P.median())",
    "kept = float(df.P.max()) + kept",
    "df.loc[df.Q > 5, 'P'] = df.R",
    "df.fillna({'P': df.Q.mean()}, inplace=True)",
    "df = df[df.P.fillna(0) >= df.P.fillna(0).quantile(0.2)].copy()",
    "df = df.sort_values('P', ignore_index=True)",
    "df = df.nlargest(12, 'P')",
    "df = df.drop_duplicates(['k', 'P']).copy()",
    "df = df.rename(columns={'P': 'Q', 'Q': 'P'})",
    "df[['P', 'Q']] = df[['Q', 'P']]",
    "df = df.set_index('P').sort_index().reset_index()",
    "df = df.groupby(['k', df.P.fillna(0).round().rename('x')]).sum().reset_index('k').reset_index(drop=True)",
    "df = df.groupby('k').agg(P=('Q', 'sum'), Q=('R', 'mean'), R=('P', 'max')).reset_index()",
    "df = df.drop(columns='P').merge(other[['k', 'w']].rename(columns={'w': 'P'}), on='k', how='left')",
    "df = df.drop(columns='P').join(df.groupby('k').Q.sum().rename('P'), on='k')",
    "df = pd.concat([df, df.rename(columns={'P': 'Q', 'Q': 'P'}).head(3)], ignore_index=True)",
    "df = pd.concat([df.drop(columns='P'), df.Q.rename('P')], axis=1)",
    "df = df.melt(['k', 'P'], ['Q', 'R'], value_name='x').rename(columns={'x': 'Q', 'variable': 'R'}).assign(R=1.0)",
    "df[['a', 'b', 'c']] = df[['a', 'b', 'c']] - df[['a', 'b', 'c']].mean()",
    "df = step('opaque')(lambda d: d.assign(P=d.Q + d.P))(df)",
]


@st.composite
def statements(draw):
    text = draw(st.sampled_from(WRITES) | st.sampled_from(MOVES)).replace("VALUE", draw(st.sampled_from(VALUES)))
    return text.translate(dict(zip(map(ord, "PQR"), draw(st.permutations("abc")), strict=True)))


@settings(max_examples=int(os.environ.get("LINEAGE_EXAMPLES", 60)))
@given(st.lists(statements(), min_size=2, max_size=6))
def test_every_change_is_named_or_noted(lines):
    code = "\n".join(["df, kept = df[['k', 'a', 'b', 'c']].copy(), 1.0", *lines])
    assert judge(Idiom(code, "-"), seeds=[1]).wrong == []
