-- Statements without a secret, which must come through unchanged.

-- postgres
INSERT INTO mart.daily SELECT day, sum(amount) FROM orders WHERE status IN ('paid', 'sent') AND day >= '2027-01-02' GROUP BY 1
-- postgres
SELECT CASE WHEN a > 1 THEN 'large' ELSE 'small' END, coalesce(nick, 'nobody'), name || ', ' || 'Esq.' FROM people
-- postgres
INSERT INTO people (name, mail) VALUES ('Ann O''Neil', 'ann@example.com'), ('user123', NULL)
-- postgres
UPDATE jobs SET state = 'done', run = 'scheduled__2027-01-02T00:00:00+00:00' WHERE note LIKE '%late%' ESCAPE '\'
-- postgres
SELECT to_char(t AT TIME ZONE 'Europe/Oslo', 'YYYY-MM-DD'), date_trunc('month', t), now() - INTERVAL '3 days' FROM e
-- postgres
SELECT my_bucket(t, 'week', '2027-01-01'), body -> 'payer' ->> 'token' FROM e -- it's daily
-- postgres
SELECT password, token FROM accounts a JOIN grants g ON a.token = g.token WHERE a.password = g.secret
-- postgres
UPDATE accounts SET password = new_password, "token" = "Next Token"
-- postgres
CREATE TABLE accounts (password text, token varchar(40), state text DEFAULT 'no')
-- postgres
CREATE TABLE orders (state text DEFAULT 'pending' CHECK (state IN ('pending', 'paid')))
-- postgres
ALTER TABLE accounts RENAME COLUMN password TO password_hash
-- postgres
SELECT open, close FROM prices WHERE open > 1 AND market = 'Oslo' AND array_position(tags, 'blue') = 1
-- postgres
CREATE TYPE state AS ENUM ('pending', 'paid')
-- postgres
COMMENT ON TABLE orders IS 'One row for each order'
-- postgres
SET search_path TO 'sales', 'public'; SELECT set_config('search_path', 'sales', false)
-- postgres
COPY orders FROM '/data/2027/a1b2c3d4.csv' WITH (FORMAT 'csv', DELIMITER '|', NULL 'missing')
-- postgres
DO $$ BEGIN EXECUTE format('INSERT INTO %I SELECT * FROM %I', 'report', 'orders'); END $$
-- postgres
SELECT a FROM t WHERE password = %(password)s AND token = %s AND tokens_used > 3
-- postgres
ALTER ROLE app PASSWORD %(password)s
-- postgres
SELECT * FROM dblink(connection, 'SELECT id FROM orders WHERE s = ''paid''') AS t(id int)
-- redshift
UNLOAD ('SELECT * FROM t WHERE s = ''paid''') TO 's3://lake/t/' IAM_ROLE default FORMAT PARQUET
-- redshift
COPY t FROM 's3://lake/t/' IAM_ROLE 'arn:aws:iam::123456789012:role/loader' REGION 'eu-west-1' TIMEFORMAT 'auto'
-- snowflake
SET t = 'sales.orders'; INSERT INTO IDENTIFIER('mart.' || 'tokens') SELECT * FROM IDENTIFIER($t)
-- snowflake
SELECT * FROM secrets PIVOT (sum(n) FOR month IN ('january', 'february'))
-- snowflake
COPY INTO t FROM '@landing/a b/' FILES = ('first', 'second') FILE_FORMAT = (TYPE = 'CSV') ON_ERROR = 'continue'
-- snowflake
SELECT OBJECT_CONSTRUCT('holder', "Name", 'token', t):holder FROM t
-- snowflake
ALTER SESSION SET QUERY_TAG = 'nightly load'
-- bigquery
EXPORT DATA OPTIONS (uri = 'gs://lake/t/*.csv', format = 'CSV') AS SELECT a FROM `p.d.t` WHERE b = "large" # it's daily
-- bigquery
LOAD DATA INTO d.t FROM FILES (format = 'AVRO', uris = ['gs://lake/a', 'gs://lake/b'])
-- mysql
SELECT a AS 'Grand total', CONCAT('it\'s ', b) INTO OUTFILE '/tmp/out' FROM t
-- tsql
EXEC sp_rename 'dbo.tokens_new', 'tokens'
-- tsql
DECLARE @t sysname = N'orders'; EXEC('SELECT token INTO copy FROM ' + QUOTENAME(@t))
-- tsql
SELECT [it's], [a"b] FROM #work WHERE c = N'plain words'
-- oracle
SELECT q'[it's]' FROM dual WHERE d > TO_DATE('02/01/2027', 'DD/MM/YYYY')
-- clickhouse
SELECT * FROM s3('https://lake.s3.amazonaws.com/t.csv', 'CSV') JOIN remote('far', 'shop', 'orders') USING id
-- duckdb
SELECT * FROM read_csv(['first', 'second'], delim = ';', header = true) JOIN 'third.parquet' USING (id)
-- databricks
CREATE TABLE t USING delta LOCATION 'abfss://data@lake.dfs.core.windows.net/t' COMMENT 'All the orders'
-- hive
ALTER TABLE t ADD PARTITION (country = 'Norway') LOCATION '/warehouse/t/country=Norway'
-- trino
CREATE TABLE t WITH (format = 'ORC', external_location = 's3://lake/t', partitioned_by = ARRAY['region']) AS SELECT 1
-- postgres
SELECT CASE WHEN a > 1 THEN 'large' END FROM f JOIN d USING (day_key) WHERE day_key > '2027-01-02' AND s IN ('paid', 'sent')
-- postgres
SELECT my_rate((SELECT rate FROM rates WHERE name = 'standard')) FROM t
-- tsql
DECLARE @given int; EXEC load_part @part_key = @given
